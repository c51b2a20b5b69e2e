simeck_add_tests(cli_tests LABEL cli LIBRARIES test_sandbox SOURCES
  analyze_test.cpp
  bench_test.cpp
  files_test.cpp
  keys_test.cpp
  launchers_test.cpp
  manual_test.cpp
  mount_test.cpp
  report_test.cpp
  selection_test.cpp
  streams_test.cpp
  trees_test.cpp)

simeck_add_tests(trust_tests LABEL trust LIBRARIES test_sandbox SOURCES
  foreign_keys_test.cpp
  hashes_test.cpp
  holders_test.cpp
  signatures_test.cpp)

simeck_add_tests(scale_tests LABEL scale LIBRARIES test_sandbox simeck_study SOURCES scale_test.cpp)

# What these add is scripts and daemons, which a sanitizer cannot see into.
if(NOT SIMECK_SANITIZE)
  simeck_add_tests(cluster_tests LABEL cluster LIBRARIES test_sandbox SOURCES cluster_test.cpp)
endif()

add_library(count_scrypt MODULE count_scrypt.cpp)
target_link_libraries(count_scrypt PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(cli_tests count_scrypt)
set_property(SOURCE trees_test.cpp PROPERTY COMPILE_DEFINITIONS
  SIMECK_SCRYPT_COUNTER="$<TARGET_FILE:count_scrypt>")
