# The ciphers and their kernels, added to simeck_core.
target_sources(simeck_core PRIVATE ../cipher.cpp ../engine.cpp dispatch.cpp scalar.cpp)
