# cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && build/counter-mode
cmake_minimum_required(VERSION 3.21)
project(simeck-examples LANGUAGES CXX)

find_package(simeck 1.0 REQUIRED)
add_executable(counter-mode counter_mode.cpp)
target_link_libraries(counter-mode PRIVATE simeck::core)

# An installation of the ciphers alone has no container library.
if(TARGET simeck::container)
  add_executable(read-in-place read_in_place.cpp)
  target_link_libraries(read-in-place PRIVATE simeck::container)
  add_executable(write-results write_results.cpp)
  target_link_libraries(write-results PRIVATE simeck::container)
endif()
