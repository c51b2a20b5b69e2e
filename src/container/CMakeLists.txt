find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
if(HDF5_VERSION VERSION_GREATER_EQUAL 1.11 AND HDF5_VERSION VERSION_LESS 1.12.1)
  message(FATAL_ERROR "HDF5 ${HDF5_VERSION} cannot turn file locking off (H5Pset_file_locking). "
                      "Use 1.10.7 or a later 1.10, or else 1.12.1 or later.")
endif()

# Reading and changing keys, which need no HDF5 in the process.
add_library(simeck_container STATIC input.cpp layout.cpp parser.cpp reader.cpp rekey.cpp results.cpp)
target_link_libraries(simeck_container PUBLIC simeck_system PRIVATE ${CMAKE_DL_LIBS})

# Writing, and what simeck-parse does.
simeck_sources(sources hdf5)
add_library(simeck_hdf5 STATIC writer.cpp ${sources})
target_link_libraries(simeck_hdf5 PUBLIC simeck_container PRIVATE HDF5::HDF5)
if(HDF5_IS_PARALLEL)
  # Its headers include mpi.h, though the payload never goes through MPI-IO.
  target_link_libraries(simeck_hdf5 PRIVATE MPI::MPI_CXX)
endif()

# The public library. It is shared, so that it can find simeck-parse from its own place.
add_library(simeck_container_library SHARED library.cpp)
add_library(simeck::container ALIAS simeck_container_library)
target_include_directories(simeck_container_library PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(simeck_container_library INTERFACE cxx_std_20)
target_link_libraries(simeck_container_library PRIVATE simeck_container)
target_link_options(simeck_container_library PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(simeck_container_library PROPERTIES
  OUTPUT_NAME simeck-container EXPORT_NAME container CXX_VISIBILITY_PRESET hidden
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
