cmake_minimum_required(VERSION 3.21)
project(simeck-mpi VERSION 1.1.0 LANGUAGES C CXX
        DESCRIPTION "Parallel file encryption over MPI, OpenMP and SIMD")

option(SIMECK_TESTS "Build the tests" ON)
option(SIMECK_CORE_ONLY "Build only the cipher library: no MPI and no HDF5" OFF)
option(SIMECK_MOUNT "Build what the mount command needs, where libfuse3 is found" ON)
option(SIMECK_WERROR "Treat warnings as errors" OFF)
set(SIMECK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Compiler.cmake)
include(cmake/Conda.cmake)

set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Use MPI's C interface only")

# pip builds the Python package alone, which needs no MPI.
if(SKBUILD)
  foreach(folder src/core src/system src/container apps/simeck-parse)
    add_subdirectory(${folder} EXCLUDE_FROM_ALL)
  endforeach()
  add_subdirectory(python)
  return()
endif()

add_subdirectory(src/core)
if(NOT SIMECK_CORE_ONLY)
  find_package(MPI 3 REQUIRED COMPONENTS CXX)
  add_subdirectory(src/system)
  add_subdirectory(src/container)
  add_subdirectory(src/parallel)
  add_subdirectory(src/jobs)
  add_subdirectory(src/study)
  add_subdirectory(apps/simeck-mpi)
  add_subdirectory(apps/simeck-parse)
  add_dependencies(simeck-mpi simeck-parse)
  add_subdirectory(apps/simeck-fuse)
  if(SIMECK_TESTS AND NOT SIMECK_SANITIZE)
    add_subdirectory(python)
  endif()
endif()

if(NOT SIMECK_SANITIZE)
  include(cmake/Install.cmake)
endif()

if(SIMECK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
