simeck_add_tests(store_tests LABEL store LIBRARIES simeck_store SOURCES clock_test.cpp)
