add_executable(simeck-parse main.cpp)
target_link_libraries(simeck-parse PRIVATE simeck_hdf5)
set_target_properties(simeck-parse PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/simeck-mpi)
add_dependencies(simeck_container_library simeck-parse)
