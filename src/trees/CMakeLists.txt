simeck_sources(sources .)
add_library(simeck_trees STATIC ${sources})
target_link_libraries(simeck_trees PUBLIC simeck_parallel)
