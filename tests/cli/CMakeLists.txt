simeck_add_tests(cli_tests LABEL cli LIBRARIES test_sandbox SOURCES
  keys_test.cpp)
