find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_executable(simeck-mpi
  command_line.cpp
  commands/analyze.cpp
  commands/keygen.cpp
  commands/report.cpp
  commands/selftest.cpp
  console.cpp
  main.cpp)
target_include_directories(simeck-mpi PRIVATE .)
target_link_libraries(simeck-mpi PRIVATE simeck_study CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(simeck-mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
