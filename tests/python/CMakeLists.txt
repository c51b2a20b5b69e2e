set(environment ${PROJECT_BINARY_DIR}/tests/environment.sh)
set(install "python: pip builds a wheel without MPI, and installs it")
set(use "python: the package serves its real clients")
add_test(NAME "${install}" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run install ${environment})
add_test(NAME "${use}" COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run test ${environment})
# The cost starts this long test early.
set_tests_properties("${install}" PROPERTIES LABELS python FIXTURES_SETUP wheel COST 100)
set_tests_properties("${use}" PROPERTIES LABELS python FIXTURES_REQUIRED wheel)
