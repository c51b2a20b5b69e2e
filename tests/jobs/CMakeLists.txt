simeck_sources(sources .)
simeck_add_tests(jobs_tests LABEL jobs LIBRARIES simeck_study SOURCES ${sources})
