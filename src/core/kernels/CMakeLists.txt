# The kernels, added to simeck_core.
target_sources(simeck_core PRIVATE dispatch.cpp scalar.cpp)

# Unoptimised kernels are too slow even for tests. No ABI is at stake: vectors never leave a file.
set(kernel_options -O2 -Wno-psabi)
if(SIMECK_SANITIZE)
  # Checks on every inlined temporary and reference would take minutes a file to compile. Accesses
  # out of bounds, shifts and overflows are still checked.
  list(APPEND kernel_options -O1 -g0 -fno-sanitize-address-use-after-scope
       -fno-sanitize=null,alignment,object-size,pointer-overflow,vptr,nonnull-attribute)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    list(APPEND kernel_options --param=asan-instrumentation-with-call-threshold=0)
  endif()
endif()

# simeck_add_isa(NAME [flags...]): NAME.cpp, the only file that is built with those flags.
function(simeck_add_isa name)
  target_sources(simeck_core PRIVATE ${name}.cpp)
  set_property(SOURCE ${name}.cpp TARGET_DIRECTORY simeck_core
               PROPERTY COMPILE_OPTIONS ${kernel_options} ${ARGN})
endfunction()

# The compiler is asked, since the system's name can hide a 32-bit or a foreign target.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" SIMECK_FOR_X86_64)
check_cxx_symbol_exists(__aarch64__ "" SIMECK_FOR_AARCH64)
check_cxx_symbol_exists(__ARM_PCS_VFP "" SIMECK_FOR_ARMHF)

simeck_add_isa(portable)
if(SIMECK_FOR_X86_64)
  set(family SIMECK_X86)
  simeck_add_isa(sse2)
  simeck_add_isa(avx2 -mavx2)
  simeck_add_isa(avx512 -mavx512f -mavx512bw)
elseif(SIMECK_FOR_AARCH64)
  set(family SIMECK_NEON)
  simeck_add_isa(neon)
elseif(SIMECK_FOR_ARMHF)
  set(family SIMECK_NEON)
  simeck_add_isa(neon -march=armv7-a -mfpu=neon)
endif()
set_property(SOURCE dispatch.cpp TARGET_DIRECTORY simeck_core PROPERTY COMPILE_DEFINITIONS ${family})
