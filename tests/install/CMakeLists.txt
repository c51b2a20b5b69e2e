# As a user's project sees the library.
add_library(public_header INTERFACE)
target_include_directories(public_header INTERFACE ${PROJECT_SOURCE_DIR}/src/core/include)
simeck_add_tests(library_tests LABEL library LIBRARIES public_header SOURCES library_test.cpp)

if(SIMECK_SANITIZE OR SIMECK_CORE_ONLY)
  return()
endif()

# Here too, so that the example gets the project's warnings and a line in compile_commands.json.
add_library(library_example OBJECT ${PROJECT_SOURCE_DIR}/examples/library/counter_mode.cpp
            ${PROJECT_SOURCE_DIR}/examples/library/read_in_place.cpp
            ${PROJECT_SOURCE_DIR}/examples/library/write_results.cpp)
set_target_properties(library_example PROPERTIES UNITY_BUILD OFF)
target_link_libraries(library_example PRIVATE public_header simeck::container)

foreach(way prefix deb)
  set(name "install: a user runs the program and builds the example (${way})")
  add_test(NAME "${name}" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install-test ${way}
           ${PROJECT_BINARY_DIR}/tests/environment.sh)
  # Each installation writes its manifest into the build folder.
  set_tests_properties("${name}" PROPERTIES LABELS install SKIP_RETURN_CODE 77
    RESOURCE_LOCK install_manifest ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")
endforeach()

add_test(NAME "install: the man page and the completion agree with --help"
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual-test ${PROJECT_BINARY_DIR}/tests/environment.sh)
set_tests_properties("install: the man page and the completion agree with --help"
                     PROPERTIES LABELS install SKIP_RETURN_CODE 77)
