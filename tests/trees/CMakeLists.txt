simeck_sources(sources .)
simeck_add_tests(trees_tests LABEL trees LIBRARIES simeck_trees SOURCES ${sources})
