# Everything that building, running and testing needs, without root: see docs/guide/install.md.
name: simeck-mpi
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.21
  - make
  - openmpi >=5
  - hdf5 * nompi*
  - openssl >=3
  - zlib
  - zstd
  - xxhash
  - isa-l
  - cli11
  - fmt >=9
  - libpng
  - nlohmann_json
  # For SSH, post-quantum and plugin keys, and for signatures.
  - age >=1.3
  - openssh
  # For the tests only.
  - catch2 >=3
  - python
  - h5py
  - numpy
  - cryptography
  - zstandard
  - python-xxhash
  - rclone
