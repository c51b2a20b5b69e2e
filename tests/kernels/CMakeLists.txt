find_package(OpenSSL 3.0 REQUIRED COMPONENTS Crypto)
find_package(OpenMP REQUIRED COMPONENTS CXX)

simeck_add_tests(kernel_tests LABEL kernels SOURCES engine_test.cpp
                 LIBRARIES simeck::core OpenSSL::Crypto OpenMP::OpenMP_CXX)
