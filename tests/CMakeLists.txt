find_package(Catch2 REQUIRED)
include(Catch)

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2 simeck::core)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_main PUBLIC SIMECK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising test code costs far more time than it saves.
target_compile_options(test_main PUBLIC -O0)
# So does sanitizing Catch2 itself.
set_property(SOURCE support/main.cpp PROPERTY COMPILE_OPTIONS -fno-sanitize=all -g0)

# simeck_add_tests(NAME LABEL label SOURCES files... [LIBRARIES targets...]): a CTest test per case.
function(simeck_add_tests name)
  cmake_parse_arguments(ARG "" "LABEL" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE test_main ${ARG_LIBRARIES})
  catch_discover_tests(${name} TEST_PREFIX "${ARG_LABEL}: "
                       PROPERTIES LABELS ${ARG_LABEL} SKIP_REGULAR_EXPRESSION "SKIPPED-BECAUSE")
endfunction()

if(NOT SIMECK_CORE_ONLY)
  find_package(fmt REQUIRED)
  # The first Python on the PATH may not be the one that has h5py.
  find_program(SIMECK_PYTHON python3 HINTS ENV CONDA_PREFIX /usr PATH_SUFFIXES bin REQUIRED)
  configure_file(support/environment.sh.in environment.sh @ONLY)
  add_library(test_sandbox STATIC support/sandbox.cpp)
  target_link_libraries(test_sandbox PUBLIC test_main fmt::fmt)
  # What a new {fmt} needs.
  target_compile_options(test_sandbox PUBLIC $<TARGET_PROPERTY:simeck_system,INTERFACE_COMPILE_OPTIONS>)
  target_compile_definitions(test_sandbox PRIVATE
    SIMECK_TEST_ENVIRONMENT="${CMAKE_CURRENT_BINARY_DIR}/environment.sh")
  add_dependencies(test_sandbox simeck-mpi)
  add_subdirectory(cli)
  add_subdirectory(container)
  add_subdirectory(jobs)
  add_subdirectory(parallel)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # Preloaded into every program of a test line, so they cannot need a sanitizer's runtime.
    foreach(module fault_injector faulty_zstd site_mock)
      add_library(${module} MODULE support/${module}.cpp)
      target_compile_options(${module} PRIVATE -fno-sanitize=all)
      target_link_options(${module} PRIVATE -fno-sanitize=all)
      target_link_libraries(${module} PRIVATE ${CMAKE_DL_LIBS})
    endforeach()
    simeck_add_tests(fault_tests LABEL faults LIBRARIES test_sandbox SOURCES
      cli/damage_test.cpp cli/direct_io_test.cpp cli/faults_test.cpp cli/file_systems_test.cpp
      cli/resume_test.cpp)
    simeck_add_tests(format_tests LABEL format LIBRARIES test_sandbox SOURCES
      cli/archive_test.cpp cli/compress_test.cpp cli/reencrypt_test.cpp cli/spare_test.cpp)
    simeck_add_tests(defaults_tests LABEL defaults LIBRARIES test_sandbox SOURCES
      cli/access_test.cpp cli/deletion_test.cpp cli/index_test.cpp)
    simeck_add_tests(healing_tests LABEL healing LIBRARIES test_sandbox SOURCES
      cli/parity_test.cpp cli/repair_test.cpp cli/volumes_test.cpp)
    add_dependencies(healing_tests fault_injector)
    add_executable(growing_index support/growing_index.cpp)
    target_link_libraries(growing_index PRIVATE simeck_hdf5)
    add_dependencies(cli_tests fault_injector)
    add_dependencies(defaults_tests fault_injector site_mock)
    add_dependencies(fault_tests fault_injector growing_index)
    add_dependencies(format_tests fault_injector faulty_zstd)
  endif()
  add_subdirectory(system)
  add_subdirectory(trees)
  add_subdirectory(study)
  if(NOT SIMECK_SANITIZE)
    add_subdirectory(python)
  endif()
endif()

add_subdirectory(core)
add_subdirectory(fuzz)
add_subdirectory(avr)
add_subdirectory(install)
