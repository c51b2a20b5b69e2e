simeck_sources(sources . analyze bench report scale)
add_library(simeck_study STATIC ${sources})
target_link_libraries(simeck_study PUBLIC simeck_jobs)

# Unoptimised, the chain of additions that measures the clock would go through memory.
set_property(SOURCE bench/race.cpp PROPERTY COMPILE_OPTIONS -O2)

# `report` compares speeds only between files whose build is described alike.
string(STRIP "${CMAKE_BUILD_TYPE} ${SIMECK_SANITIZE} ${CMAKE_CXX_FLAGS}" build_description)
string(REGEX REPLACE "[\"\;]" "" build_description "${build_description}")
set_property(SOURCE machine.cpp PROPERTY COMPILE_DEFINITIONS
  SIMECK_VERSION="${PROJECT_VERSION}"
  SIMECK_BUILD="${build_description}"
  SIMECK_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

# Only `report` writes pictures, yet every job would load a shared libpng. So an archive that lies
# beside it is taken instead.
find_package(PNG 1.6.22 REQUIRED)
string(REGEX REPLACE "\\.so$" .a png_archive "${PNG_LIBRARY_RELEASE}")
if(EXISTS "${png_archive}")
  set_property(TARGET PNG::PNG PROPERTY IMPORTED_LOCATION_RELEASE ${png_archive})
  set_property(TARGET PNG::PNG PROPERTY IMPORTED_LOCATION ${png_archive})
endif()
target_link_libraries(simeck_study PRIVATE PNG::PNG)