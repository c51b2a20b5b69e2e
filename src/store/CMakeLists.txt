find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_package(fmt 9 REQUIRED)
find_package(Threads REQUIRED)

add_library(simeck_store STATIC
  claim.cpp
  file.cpp
  file_ends.cpp
  hdf5/container_parser.cpp
  hdf5/container_writer.cpp
  hdf5/handle.cpp
  hdf5/tables.cpp
  hdf5_input.cpp
  layout.cpp
  output.cpp
  parser.cpp
  paths.cpp
  platform.cpp
  results.cpp
  results_file.cpp
  stop.cpp
  tree_files.cpp)
target_link_libraries(simeck_store PUBLIC simeck::core fmt::fmt Threads::Threads PRIVATE HDF5::HDF5)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Its fmt/core.h may lack fmt::format. In older ones, that header alone compiles much faster.
  target_compile_options(simeck_store PUBLIC "SHELL:-include fmt/format.h")
endif()
if(HDF5_IS_PARALLEL)
  # Its headers include mpi.h, though the payload never goes through MPI-IO.
  target_link_libraries(simeck_store PRIVATE MPI::MPI_CXX)
endif()
