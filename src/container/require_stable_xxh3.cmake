# An older xxHash compiles too, but its checksums would make every other build report damage.
file(READ ${XXHASH_INCLUDE_DIR}/xxhash.h xxhash_header)
string(REGEX MATCH "define XXH_VERSION_MAJOR +([0-9]+)[^#]*# *define XXH_VERSION_MINOR +([0-9]+)"
       xxhash_defines "${xxhash_header}")
if("${CMAKE_MATCH_1}.${CMAKE_MATCH_2}" VERSION_LESS 0.8)
  message(FATAL_ERROR "The xxHash in ${XXHASH_INCLUDE_DIR} is too old: XXH3 gave other sums before "
                      "0.8.0. Install a later one, and name its folder with -DXXHASH_INCLUDE_DIR.")
endif()
