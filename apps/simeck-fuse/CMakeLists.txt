if(NOT SIMECK_MOUNT)
  return()
endif()
find_path(FUSE3_INCLUDE_DIR fuse3/fuse_lowlevel.h)
find_library(FUSE3_LIBRARY fuse3)
if(NOT FUSE3_INCLUDE_DIR OR NOT FUSE3_LIBRARY)
  message(STATUS "libfuse3 was not found, so this build cannot mount")
  return()
endif()

# A module that only `mount` loads, so no other command waits for libfuse3 or needs it.
add_library(simeck-fuse MODULE driver.cpp)
target_include_directories(simeck-fuse SYSTEM PRIVATE ${FUSE3_INCLUDE_DIR})
target_link_libraries(simeck-fuse PRIVATE ${FUSE3_LIBRARY})
set_target_properties(simeck-fuse PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/simeck-mpi)
add_dependencies(simeck-mpi simeck-fuse)
