simeck_add_tests(container_tests LABEL container LIBRARIES simeck_hdf5 SOURCES chunk_store_test.cpp)
target_sources(container_tests PRIVATE cache_test.cpp healing_test.cpp checksum_test.cpp shuffle_test.cpp)
target_include_directories(container_tests SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR})
# A damaged structure goes to the parser, which is looked for beside the program.
add_dependencies(container_tests simeck-parse)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/libexec ${CMAKE_CURRENT_BINARY_DIR}/libexec SYMBOLIC)

# A host with an HDF5 and an MPI of its own, which sees only the public header.
find_package(HDF5 REQUIRED COMPONENTS C)
simeck_add_tests(host_tests LABEL container SOURCES host_test.cpp
                 LIBRARIES simeck::container test_sandbox HDF5::HDF5 MPI::MPI_CXX)
