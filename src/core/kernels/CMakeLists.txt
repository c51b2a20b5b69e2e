# The ciphers and their kernels, added to simeck_core.
