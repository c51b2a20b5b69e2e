add_library(simeck_jobs STATIC
  checkpoints.cpp
  comparison.cpp
  container.cpp
  container_draft.cpp
  decrypt.cpp
  destination.cpp
  encrypt.cpp
  job.cpp
  plaintext.cpp
  raw.cpp
  rekey.cpp
  sharing.cpp
  trees/compare.cpp
  trees/restore.cpp
  trees/scan.cpp
  trees/selection.cpp
  trees/subtree.cpp
  verify.cpp
  windows.cpp)
target_link_libraries(simeck_jobs PUBLIC simeck_parallel)
