find_package(OpenSSL 3.0 REQUIRED COMPONENTS Crypto)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# kernel_test(LABEL NAME NEEDS variable... COMMAND words...): a skip if a variable is false.
function(kernel_test label name)
  cmake_parse_arguments(ARG "" "" "NEEDS;COMMAND" ${ARGN})
  set(skips SKIP_RETURN_CODE 77)
  foreach(need IN LISTS ARG_NEEDS)
    if(NOT ${need})
      set(ARG_COMMAND ${CMAKE_COMMAND} -E echo
          "SKIPPED-BECAUSE ${need} was not found: see scripts/packages/test-kernels.txt")
      set(skips SKIP_REGULAR_EXPRESSION SKIPPED-BECAUSE)
    endif()
  endforeach()
  add_test(NAME "${label}: ${name}" COMMAND ${ARG_COMMAND})
  set_tests_properties("${label}: ${name}" PROPERTIES LABELS ${label} ${skips})
endfunction()

add_library(engine_tests OBJECT engine_test.cpp)
target_link_libraries(engine_tests PUBLIC test_main OpenSSL::Crypto OpenMP::OpenMP_CXX)
simeck_add_tests(kernel_tests LABEL kernels LIBRARIES engine_tests)

if(CMAKE_CROSSCOMPILING)
  return()
endif()

find_path(CRYPTOPP_INCLUDE_DIR cryptopp/speck.h)
find_library(CRYPTOPP_LIBRARY cryptopp)
if(CRYPTOPP_INCLUDE_DIR AND CRYPTOPP_LIBRARY)
  target_sources(kernel_tests PRIVATE cryptopp_test.cpp)
  target_include_directories(kernel_tests SYSTEM PRIVATE ${CRYPTOPP_INCLUDE_DIR})
  target_link_libraries(kernel_tests PRIVATE ${CRYPTOPP_LIBRARY})
else()
  kernel_test(kernels "SIMON and Speck agree with Crypto++"
              NEEDS CRYPTOPP_INCLUDE_DIR CRYPTOPP_LIBRARY)
endif()

# Sanitized programs run under neither valgrind nor qemu.
if(SIMECK_SANITIZE)
  return()
endif()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
if(TARGET simeck_container)
  set(checksums $<TARGET_FILE:simeck_container>)
endif()
kernel_test(kernels "an ISA's file shares no code" NEEDS CMAKE_NM
            COMMAND ${here}/linkage-test ${CMAKE_NM} $<TARGET_FILE:simeck_core> ${checksums})

find_program(VALGRIND valgrind)
find_path(VALGRIND_INCLUDE_DIR valgrind/memcheck.h)
if(VALGRIND_INCLUDE_DIR)
  add_executable(constant_time constant_time.cpp)
  target_include_directories(constant_time SYSTEM PRIVATE ${VALGRIND_INCLUDE_DIR})
  target_link_libraries(constant_time PRIVATE simeck::core)
endif()
kernel_test(valgrind "no branch or address depends on the key or the data"
            NEEDS VALGRIND VALGRIND_INCLUDE_DIR
            COMMAND ${VALGRIND} --quiet --error-limit=no $<TARGET_FILE:constant_time>)

foreach(target aarch64 armhf)
  kernel_test(emulated "the core on ${target}"
              COMMAND ${here}/cross-test ${target} ${CMAKE_CURRENT_BINARY_DIR}/${target}
                      -DSIMECK_WERROR=${SIMECK_WERROR} -DCatch2_DIR=${Catch2_DIR})
  # They start first, so that their builds fill the time that other tests spend waiting.
  set_tests_properties("emulated: the core on ${target}" PROPERTIES COST 1000 TIMEOUT 1200)
endforeach()

if(NOT SIMECK_FOR_X86_64)
  return()
endif()

find_program(QEMU_X86_64 qemu-x86_64)
if(TARGET simeck-mpi)
  set(program $<TARGET_FILE:simeck-mpi>)
endif()
kernel_test(emulated "a CPU without AVX2" NEEDS QEMU_X86_64
            COMMAND ${here}/old-cpu-test $<TARGET_FILE:kernel_tests> ${program})

# The 512-bit source with AVX2's flags, so that the compiler lowers it. These two objects define
# all that their namesakes in the library do, so the linker leaves those out.
set(kernels ${PROJECT_SOURCE_DIR}/src/core/kernels)
add_executable(lowered_tests ${kernels}/avx512.cpp ${kernels}/dispatch.cpp)
set_property(SOURCE ${kernels}/avx512.cpp PROPERTY COMPILE_OPTIONS -O1 -mavx2 -Wno-psabi)
target_compile_definitions(lowered_tests PRIVATE SIMECK_X86 SIMECK_AVX512_LOWERED)
target_link_libraries(lowered_tests PRIVATE engine_tests)
set_target_properties(lowered_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
if(EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo CPU_WITH_AVX2 REGEX " avx2" LIMIT_COUNT 1)
endif()
kernel_test(emulated "the AVX-512 kernels, lowered" NEEDS CPU_WITH_AVX2
            COMMAND ${CMAKE_COMMAND} -E env SIMECK_EXPECT_ISA=avx512 $<TARGET_FILE:lowered_tests> *)
