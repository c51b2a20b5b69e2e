#pragma once

namespace simeck {

/// Call it before MPI_Init. A parallel HDF5 that starts later shuts itself down in MPI_Finalize,
/// which crashes if a close has failed.
void start_hdf5_before_mpi();

}  // namespace simeck
