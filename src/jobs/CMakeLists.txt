simeck_sources(sources . inputs resume streams targets)
add_library(simeck_jobs STATIC ${sources})
target_link_libraries(simeck_jobs PUBLIC simeck_trees)
