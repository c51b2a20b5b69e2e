simeck_sources(sources .)
simeck_add_tests(parallel_tests LABEL parallel LIBRARIES simeck_parallel test_sandbox MPI::MPI_CXX
                 SOURCES ${sources})

add_library(garble MODULE preload/garble.cpp)
target_compile_options(garble PRIVATE -fno-sanitize=all)
target_link_options(garble PRIVATE -fno-sanitize=all)
target_link_libraries(garble PRIVATE MPI::MPI_CXX)
add_dependencies(parallel_tests garble)
target_compile_definitions(parallel_tests PRIVATE SIMECK_GARBLE="$<TARGET_FILE:garble>")
