find_package(OpenSSL 3.0 REQUIRED COMPONENTS Crypto)

add_library(simeck_core STATIC
  secret.cpp
  text.cpp)
add_library(simeck::core ALIAS simeck_core)
target_include_directories(simeck_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_link_libraries(simeck_core PRIVATE OpenSSL::Crypto)

add_subdirectory(kernels)
