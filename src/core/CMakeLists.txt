find_package(OpenSSL 3.0 REQUIRED COMPONENTS Crypto)

simeck_sources(sources base ciphers crypto engine format keys)
add_library(simeck_core STATIC library.cpp ${sources})
add_library(simeck::core ALIAS simeck_core)
target_include_directories(simeck_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_link_libraries(simeck_core PRIVATE OpenSSL::Crypto)

add_subdirectory(kernels)
