simeck_add_tests(study_tests LABEL study LIBRARIES simeck_study SOURCES
  analyze_test.cpp)
