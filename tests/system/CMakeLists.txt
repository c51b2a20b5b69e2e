simeck_sources(sources .)
simeck_add_tests(system_tests LABEL system LIBRARIES simeck_system SOURCES ${sources})
