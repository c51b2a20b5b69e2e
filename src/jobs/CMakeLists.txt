simeck_sources(sources . resume streams)
add_library(simeck_jobs STATIC ${sources})
target_link_libraries(simeck_jobs PUBLIC simeck_trees)
