# conda's compiler has its own C library, and cannot use the system's headers or libraries. Left
# alone, CMake mixes the two: it takes the system's OpenSSL, for one.
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
cmake_path(GET compiler_folder PARENT_PATH compiler_prefix)
if(IS_DIRECTORY "${compiler_prefix}/conda-meta")
  list(APPEND CMAKE_PREFIX_PATH "${compiler_prefix}")
  list(APPEND CMAKE_IGNORE_PATH /usr/include /usr/local/include)
endif()
