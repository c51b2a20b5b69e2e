find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

simeck_sources(sources . commands manual mount options)
add_executable(simeck-mpi ${sources})
# CLI11 takes as long as all the rest, so the two compile side by side.
set_property(SOURCE command_line.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(simeck-mpi PRIVATE . ..)
target_link_libraries(simeck-mpi PRIVATE simeck_study CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(simeck-mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(NOT CMAKE_CROSSCOMPILING AND NOT SIMECK_SANITIZE)
  # Alone, since the build itself may be running under srun.
  set(alone ${CMAKE_COMMAND} -E env SIMECK_MPI_ALONE=1 $<TARGET_FILE:simeck-mpi>)
  add_custom_command(TARGET simeck-mpi POST_BUILD
    COMMAND ${alone} --man-page > simeck-mpi.1
    COMMAND ${alone} --bash-completion > simeck-mpi.bash
    BYPRODUCTS simeck-mpi.1 simeck-mpi.bash
    VERBATIM)
endif()
