find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_executable(simeck-mpi
  command_line.cpp
  commands/analyze.cpp
  commands/decrypt.cpp
  commands/encrypt.cpp
  commands/info.cpp
  commands/keygen.cpp
  commands/list.cpp
  commands/raw.cpp
  commands/rekey.cpp
  commands/report.cpp
  commands/selftest.cpp
  commands/verify.cpp
  console.cpp
  job_options.cpp
  job_summary.cpp
  key_options.cpp
  main.cpp
  prompt.cpp)
target_include_directories(simeck-mpi PRIVATE .)
target_link_libraries(simeck-mpi PRIVATE simeck_study CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(simeck-mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
