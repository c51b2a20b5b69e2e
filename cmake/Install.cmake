# What `cmake --install` and `cpack` deliver.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(shared_files ${CMAKE_INSTALL_DATADIR}/simeck-mpi)

# The library. Plain lib/ is searched under every prefix, on every distribution.
set(package_files lib/cmake/simeck)
set_target_properties(simeck_core PROPERTIES EXPORT_NAME core)
target_compile_features(simeck_core INTERFACE cxx_std_20)
install(TARGETS simeck_core EXPORT simeck-targets ARCHIVE DESTINATION lib
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY src/core/include/simeck TYPE INCLUDE)
install(EXPORT simeck-targets NAMESPACE simeck:: DESTINATION ${package_files})
# The headers only grow, so a project that asks for an earlier release can use this one.
write_basic_package_version_file(simeck-config-version.cmake COMPATIBILITY AnyNewerVersion)
cmake_path(GET OPENSSL_INCLUDE_DIR PARENT_PATH openssl_prefix)
configure_file(cmake/simeck-config.cmake.in simeck-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/simeck-config.cmake
        ${PROJECT_BINARY_DIR}/simeck-config-version.cmake DESTINATION ${package_files})

install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs results TYPE DOC OPTIONAL)
install(DIRECTORY examples DESTINATION ${shared_files} USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE)

if(SIMECK_CORE_ONLY)
  return()
endif()

# The program remembers where its libraries are, so a job needs no LD_LIBRARY_PATH.
set_target_properties(simeck-mpi simeck-parse simeck_container_library PROPERTIES
                      INSTALL_RPATH_USE_LINK_PATH ON)
# These three find each other by these folders' names, wherever the prefix is moved.
install(TARGETS simeck-mpi DESTINATION bin)
install(TARGETS simeck-parse DESTINATION libexec/simeck-mpi)
if(TARGET simeck-fuse)
  set_target_properties(simeck-fuse PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS simeck-fuse DESTINATION libexec/simeck-mpi)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS fuse3)
endif()
install(TARGETS simeck_container_library EXPORT simeck-targets LIBRARY DESTINATION lib
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY src/container/include/simeck TYPE INCLUDE)
install(DIRECTORY scripts/slurm DESTINATION ${shared_files} USE_SOURCE_PERMISSIONS OPTIONAL)
if(NOT CMAKE_CROSSCOMPILING)
  set(manual ${PROJECT_BINARY_DIR}/apps/simeck-mpi)
  install(FILES ${manual}/simeck-mpi.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${manual}/simeck-mpi.bash RENAME simeck-mpi
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The simeck-mpi authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Encrypts files, directories and pipes into authenticated HDF5 containers,
on one machine or across a cluster. Includes the ciphers as a C++ library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# No library names the launcher, and it must be that of the MPI that was linked.
if(MPI_CXX_LIBRARIES MATCHES mpich)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS mpich)
else()
  set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "age, bash-completion, hdf5-tools, libssl-dev, openssh-client")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
