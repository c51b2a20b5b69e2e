simeck_add_tests(core_tests LABEL core LIBRARIES simeck::core SOURCES
  text_test.cpp)
