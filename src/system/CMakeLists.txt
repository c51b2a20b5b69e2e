find_package(fmt 9 REQUIRED)
find_package(Threads REQUIRED)

simeck_sources(sources . machine process)
add_library(simeck_system STATIC ${sources})
target_link_libraries(simeck_system PUBLIC simeck::core fmt::fmt Threads::Threads)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Its fmt/core.h may lack fmt::format. In older ones, that header alone compiles much faster.
  target_compile_options(simeck_system PUBLIC "SHELL:-include fmt/format.h")
endif()
