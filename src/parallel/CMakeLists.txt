find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(simeck_parallel STATIC
  crew.cpp
  launcher.cpp
  pipeline.cpp
  placement.cpp
  round.cpp
  planner.cpp
  threads.cpp
  world.cpp)
target_link_libraries(simeck_parallel PUBLIC simeck_store PRIVATE MPI::MPI_CXX OpenMP::OpenMP_CXX)
