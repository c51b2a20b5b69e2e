target_sources(simeck_study PRIVATE bench.cpp paper_tables.cpp race.cpp)
# Unoptimised, the chain of additions that measures the clock would go through memory.
set_property(SOURCE race.cpp TARGET_DIRECTORY simeck_study PROPERTY COMPILE_OPTIONS -O2)
