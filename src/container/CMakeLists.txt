find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
if(HDF5_VERSION VERSION_GREATER_EQUAL 1.11 AND HDF5_VERSION VERSION_LESS 1.12.1)
  message(FATAL_ERROR "HDF5 ${HDF5_VERSION} cannot turn file locking off (H5Pset_file_locking). "
                      "Use 1.10.7 or a later 1.10, or else 1.12.1 or later.")
endif()

# A shared HDF5 may bring libcurl and thirty more libraries, which take longer to load than a small
# job takes to run. Nothing that we call needs them.
option(SIMECK_STATIC_HDF5 "Link a serial HDF5 statically, where its archive is installed" ON)
set(hdf5 HDF5::HDF5)
list(TRANSFORM HDF5_C_LIBRARIES REPLACE "libhdf5\\.so$" libhdf5.a OUTPUT_VARIABLE hdf5_archive)
if(SIMECK_STATIC_HDF5 AND NOT HDF5_IS_PARALLEL AND hdf5_archive MATCHES "libhdf5\\.a")
  include(CheckCSourceCompiles)
  list(PREPEND hdf5_archive -Wl,--push-state,--as-needed)
  list(APPEND hdf5_archive -Wl,--pop-state)
  set(CMAKE_REQUIRED_LIBRARIES ${hdf5_archive})
  check_c_source_compiles("int H5open(void); int main(void) { return H5open(); }" HDF5_ARCHIVE_LINKS)
  if(HDF5_ARCHIVE_LINKS)
    set(hdf5 ${hdf5_archive})
  endif()
endif()

# Reading and changing keys, which need no HDF5 in the process.
simeck_sources(sources . older parity remote)
add_library(simeck_container STATIC checksum/checksum.cpp ${sources})
target_link_libraries(simeck_container PUBLIC simeck_system PRIVATE ${CMAKE_DL_LIBS})

find_library(ZSTD_LIBRARY zstd REQUIRED)
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_path(ISAL_INCLUDE_DIR isa-l/erasure_code.h REQUIRED)
include(require_stable_xxh3.cmake)
target_include_directories(simeck_container SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR}
                           ${ISAL_INCLUDE_DIR})
target_link_libraries(simeck_container PRIVATE ${ZSTD_LIBRARY} ${ISAL_LIBRARY})
# xxHash is used as a header alone, so that no program has one more library to load.
target_compile_definitions(simeck_container PRIVATE XXH_INLINE_ALL)
if(SIMECK_FOR_X86_64)
  target_sources(simeck_container PRIVATE checksum/avx2.cpp checksum/avx512.cpp)
  set_property(SOURCE checksum/avx2.cpp PROPERTY COMPILE_OPTIONS -mavx2)
  # GCC 12 warns of its own AVX-512 header.
  set_property(SOURCE checksum/avx512.cpp PROPERTY COMPILE_OPTIONS -mavx512f
               $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()

# An archive carries the page that describes its format.
set(page ${PROJECT_SOURCE_DIR}/docs/reference/format.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} format_page)
configure_file(writing/format_page.cpp.in format_page.cpp @ONLY)

# The one writer. The program and the public library each add their way to reach HDF5.
simeck_sources(sources writing)
add_library(simeck_writing OBJECT ${sources} ${CMAKE_CURRENT_BINARY_DIR}/format_page.cpp)
target_link_libraries(simeck_writing PUBLIC simeck_container)

# Repairing, and what simeck-parse does.
simeck_sources(sources hdf5 repair)
add_library(simeck_hdf5 STATIC ${sources} $<TARGET_OBJECTS:simeck_writing>)
target_link_libraries(simeck_hdf5 PUBLIC simeck_container PRIVATE ${hdf5})
target_include_directories(simeck_hdf5 SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS})
if(HDF5_IS_PARALLEL)
  # Its headers include mpi.h, though the payload never goes through MPI-IO.
  find_package(MPI REQUIRED COMPONENTS CXX)
  target_link_libraries(simeck_hdf5 PRIVATE MPI::MPI_CXX)
endif()

# The public library, which the Python package has a copy of.
simeck_sources(sources library)
add_library(simeck_public OBJECT ${sources})
target_include_directories(simeck_public PUBLIC include)
target_sources(simeck_public INTERFACE $<TARGET_OBJECTS:simeck_writing>)
target_link_libraries(simeck_public PUBLIC simeck_container)
set_target_properties(simeck_public simeck_writing PROPERTIES CXX_VISIBILITY_PRESET hidden)

# It is shared, so that it can find simeck-parse from its own place.
add_library(simeck_container_library SHARED)
add_library(simeck::container ALIAS simeck_container_library)
target_include_directories(simeck_container_library PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(simeck_container_library INTERFACE cxx_std_20)
target_link_libraries(simeck_container_library PRIVATE simeck_public)
target_link_options(simeck_container_library PRIVATE LINKER:--exclude-libs,ALL)
# Programs that were linked with release 1.1 still load it, so its SOVERSION has not changed.
set_target_properties(simeck_container_library PROPERTIES
  OUTPUT_NAME simeck-container EXPORT_NAME container
  VERSION ${PROJECT_VERSION} SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
