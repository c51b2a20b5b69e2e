# Settings for every target. No -march: each kernel file gets its own flags, chosen at run time.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Headers take most of the time to compile and lint, so a target's files go in as one. Names in
# their unnamed namespaces must therefore differ. A file with flags of its own stays apart.
option(CMAKE_UNITY_BUILD "Compile each target as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_compile_definitions(_FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# Only the kernels gain from -O3, and they ask for it themselves.
add_compile_options($<$<CONFIG:Release>:-O2>)
if(SIMECK_WERROR)
  add_compile_options(-Werror)
endif()
if(SIMECK_SANITIZE)
  add_compile_options(-fsanitize=${SIMECK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(SIMECK_SANITIZED)
  add_link_options(-fsanitize=${SIMECK_SANITIZE})
endif()

# simeck_sources(VARIABLE folders...): a layer is its folders, so each of their files is built.
function(simeck_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()
