# scripts/fuzz builds the targets itself, with Clang. This target only tells the linters the flags.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL parsers.cpp)
target_link_libraries(fuzz_targets PRIVATE simeck::core)

if(NOT SIMECK_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME "fuzz: a short seeded run of every parser"
           COMMAND ${PROJECT_SOURCE_DIR}/scripts/fuzz --runs 5000 --dir ${CMAKE_CURRENT_BINARY_DIR}/work)
  set_tests_properties("fuzz: a short seeded run of every parser"
                       PROPERTIES LABELS fuzz SKIP_RETURN_CODE 77)
endif()
