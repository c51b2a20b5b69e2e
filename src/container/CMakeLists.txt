find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)

simeck_sources(sources . hdf5)
add_library(simeck_container STATIC ${sources})
target_link_libraries(simeck_container PUBLIC simeck_system PRIVATE HDF5::HDF5)
if(HDF5_IS_PARALLEL)
  # Its headers include mpi.h, though the payload never goes through MPI-IO.
  target_link_libraries(simeck_container PRIVATE MPI::MPI_CXX)
endif()
