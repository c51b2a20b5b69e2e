if(SIMECK_SANITIZE OR SIMECK_CORE_ONLY)
  return()
endif()

find_program(AVR_GCC avr-gcc)
find_program(GNU_MAKE NAMES gmake make)
find_path(SIMAVR_INCLUDE_DIR sim_avr.h PATH_SUFFIXES simavr)
find_library(SIMAVR_LIBRARY simavr)
find_path(ELF_INCLUDE_DIR libelf.h)
find_library(ELF_LIBRARY elf)
if(AVR_GCC)
  # The compiler prints a bare name for a file that it cannot find.
  execute_process(COMMAND ${AVR_GCC} -print-file-name=libc.a OUTPUT_VARIABLE avr_libc)
endif()
if(NOT (IS_ABSOLUTE "${avr_libc}" AND GNU_MAKE AND SIMAVR_INCLUDE_DIR AND SIMAVR_LIBRARY
        AND ELF_INCLUDE_DIR AND ELF_LIBRARY))
  add_test(NAME "avr: the library in simavr" COMMAND ${CMAKE_COMMAND} -E echo
           "SKIPPED-BECAUSE it needs the packages in scripts/packages/test-avr.txt")
  set_tests_properties("avr: the library in simavr" PROPERTIES
                       LABELS avr SKIP_REGULAR_EXPRESSION SKIPPED-BECAUSE)
  return()
endif()

set(avr_source ${PROJECT_SOURCE_DIR}/src/avr)
set(device ${CMAKE_CURRENT_SOURCE_DIR}/device)
file(GLOB avr_files CONFIGURE_DEPENDS ${avr_source}/*.S ${avr_source}/*.inc ${avr_source}/*.h
     ${avr_source}/Makefile ${avr_source}/examples/*/*)
set(avr_warnings -std=c11 -Wall -Wextra)
if(SIMECK_WERROR)
  list(APPEND avr_warnings -Werror)
endif()
list(JOIN avr_warnings " " avr_warnings_text)

# The library and the example come from the Makefile that users run.
foreach(mcu atmega128 atmega328p)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/${mcu})
  add_custom_command(
    OUTPUT ${out}/library.elf ${out}/sensor.elf ${out}/sketch.elf
    COMMAND ${GNU_MAKE} -s -B -C ${avr_source} MCU=${mcu} BUILD=${out}
            "AVR_CFLAGS=-Os ${avr_warnings_text}"
    COMMAND ${AVR_GCC} -mmcu=${mcu} -Os ${avr_warnings} -I${avr_source} ${device}/caller.c
            ${device}/offenders.S ${out}/libsimeck.a -o ${out}/library.elf
    COMMAND ${AVR_GCC} -mmcu=${mcu} -Os -std=c++11 -I${avr_source} ${device}/sketch.cpp
            ${out}/libsimeck.a -Wl,--gc-sections -o ${out}/sketch.elf
    DEPENDS ${avr_files} ${device}/caller.c ${device}/offenders.S ${device}/sketch.cpp
    VERBATIM)
  list(APPEND firmware ${out}/library.elf ${out}/sensor.elf ${out}/sketch.elf)
endforeach()

# Each plain C function is linked alone, so that its flash includes just the helpers that it calls.
set(out ${CMAKE_CURRENT_BINARY_DIR}/atmega128)
file(MAKE_DIRECTORY ${out})
foreach(bits 32 48 64)
  foreach(function encrypt encrypt_otf)
    foreach(level O3 Os)
      set(elf ${out}/simeck${bits}-${function}-${level}.elf)
      add_custom_command(
        OUTPUT ${elf}
        COMMAND ${AVR_GCC} -mmcu=atmega128 -${level} ${avr_warnings} -DBLOCK_BITS=${bits}
                -ffunction-sections -nostartfiles -Wl,--gc-sections,--entry=${function}
                ${device}/plain.c -o ${elf}
        DEPENDS ${device}/plain.c
        VERBATIM)
      list(APPEND firmware ${elf})
    endforeach()
  endforeach()
endforeach()
add_custom_target(avr_firmware DEPENDS ${firmware})

add_library(avr_simulator STATIC simulator.cpp)
add_dependencies(avr_simulator avr_firmware)
target_compile_definitions(avr_simulator PRIVATE SIMECK_AVR_BUILD_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(avr_simulator PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(avr_simulator SYSTEM PRIVATE ${SIMAVR_INCLUDE_DIR} ${ELF_INCLUDE_DIR})
target_link_libraries(avr_simulator PUBLIC simeck::core PRIVATE ${SIMAVR_LIBRARY} ${ELF_LIBRARY})

add_executable(avr_bench bench.cpp)
target_link_libraries(avr_bench PRIVATE avr_simulator)
add_test(NAME "avr: the benchmark's plain C agrees with the assembly" COMMAND avr_bench)
set_tests_properties("avr: the benchmark's plain C agrees with the assembly" PROPERTIES LABELS avr)

simeck_add_tests(avr_tests LABEL avr LIBRARIES avr_simulator test_sandbox SOURCES
  library_test.cpp
  sensor_test.cpp)
