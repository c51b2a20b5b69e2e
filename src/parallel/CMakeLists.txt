find_package(OpenMP REQUIRED COMPONENTS CXX)

simeck_sources(sources . launch)
add_library(simeck_parallel STATIC ${sources})
target_link_libraries(simeck_parallel PUBLIC simeck_hdf5
                      PRIVATE MPI::MPI_CXX OpenMP::OpenMP_CXX)
