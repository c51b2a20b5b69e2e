simeck_sources(sources .)
simeck_add_tests(core_tests LABEL core LIBRARIES simeck::core SOURCES ${sources})
add_subdirectory(kernels)
