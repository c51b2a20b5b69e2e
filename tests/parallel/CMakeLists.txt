simeck_sources(sources .)
simeck_add_tests(parallel_tests LABEL parallel LIBRARIES simeck_parallel MPI::MPI_CXX SOURCES ${sources})
