add_library(simeck_study STATIC
  machine.cpp
  text_table.cpp)
target_link_libraries(simeck_study PUBLIC simeck_parallel)

# `report` compares speeds only between files whose build is described alike.
string(STRIP "${CMAKE_BUILD_TYPE} ${SIMECK_SANITIZE} ${CMAKE_CXX_FLAGS}" build_description)
string(REGEX REPLACE "[\"\;]" "" build_description "${build_description}")
set_property(SOURCE machine.cpp PROPERTY COMPILE_DEFINITIONS
  SIMECK_VERSION="${PROJECT_VERSION}"
  SIMECK_BUILD="${build_description}"
  SIMECK_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
