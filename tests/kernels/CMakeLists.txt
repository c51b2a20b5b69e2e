find_package(OpenSSL 3.0 REQUIRED COMPONENTS Crypto)

simeck_add_tests(kernel_tests LABEL kernels LIBRARIES simeck::core OpenSSL::Crypto SOURCES
  engine_test.cpp)
