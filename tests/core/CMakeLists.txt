simeck_add_tests(core_tests LABEL core LIBRARIES simeck::core SOURCES
  format_test.cpp
  text_test.cpp)
