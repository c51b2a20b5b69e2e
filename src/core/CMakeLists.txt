find_package(OpenSSL 3.0 REQUIRED COMPONENTS Crypto)

add_library(simeck_core STATIC
  crypto.cpp
  error.cpp
  header.cpp
  key.cpp
  library.cpp
  numbers.cpp
  padding.cpp
  resume_record.cpp
  seal.cpp
  secret.cpp
  slots.cpp
  text.cpp
  tree.cpp
  wire.cpp
  x25519.cpp)
add_library(simeck::core ALIAS simeck_core)
target_include_directories(simeck_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_link_libraries(simeck_core PRIVATE OpenSSL::Crypto)

add_subdirectory(kernels)
