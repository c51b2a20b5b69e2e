// Preloaded into one rank, this stands in for a faulty network: it flips a bit of what that rank
// sends. GARBLE is "FUNCTION BYTES", and picks every message of that MPI function with at least so
// many bytes. With a third word, "exactly", it picks those of just that size.

#include <mpi.h>

#include <cstdlib>
#include <sstream>
#include <string>

namespace {

void garble(const std::string& function, const void* message, int bytes) {
    const char* rule = std::getenv("GARBLE");
    std::istringstream words(rule != nullptr ? rule : "");
    std::string wanted;
    int least = 1;
    std::string exactly;
    words >> wanted >> least >> exactly;
    if (function != wanted || message == MPI_IN_PLACE || bytes < least) return;
    if (exactly.empty() || bytes == least) static_cast<char*>(const_cast<void*>(message))[0] ^= 1;
}

bool is_rank(int rank, MPI_Comm comm) {
    int own = 0;
    PMPI_Comm_rank(comm, &own);
    return own == rank;
}

}  // namespace

int MPI_Ibcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm,
               MPI_Request* request) {
    if (is_rank(root, comm)) garble("Ibcast", buffer, count);
    return PMPI_Ibcast(buffer, count, type, root, comm, request);
}

int MPI_Iscatter(const void* from, int count, MPI_Datatype type, void* to, int room,
                 MPI_Datatype room_type, int root, MPI_Comm comm, MPI_Request* request) {
    if (is_rank(root, comm)) garble("Iscatter", static_cast<const char*>(from) + count, count);
    return PMPI_Iscatter(from, count, type, to, room, room_type, root, comm, request);
}

int MPI_Iscatterv(const void* from, const int counts[], const int offsets[], MPI_Datatype type,
                  void* to, int room, MPI_Datatype room_type, int root, MPI_Comm comm,
                  MPI_Request* request) {
    if (is_rank(root, comm))
        garble("Iscatterv", static_cast<const char*>(from) + offsets[1], counts[1]);
    return PMPI_Iscatterv(from, counts, offsets, type, to, room, room_type, root, comm, request);
}

int MPI_Igather(const void* from, int count, MPI_Datatype type, void* to, int room,
                MPI_Datatype room_type, int root, MPI_Comm comm, MPI_Request* request) {
    garble("Igather", from, count);
    return PMPI_Igather(from, count, type, to, room, room_type, root, comm, request);
}

int MPI_Igatherv(const void* from, int count, MPI_Datatype type, void* to, const int counts[],
                 const int offsets[], MPI_Datatype room_type, int root, MPI_Comm comm,
                 MPI_Request* request) {
    garble("Igatherv", from, count);
    return PMPI_Igatherv(from, count, type, to, counts, offsets, room_type, root, comm, request);
}

int MPI_Iallgatherv(const void* from, int count, MPI_Datatype type, void* to, const int counts[],
                    const int offsets[], MPI_Datatype room_type, MPI_Comm comm,
                    MPI_Request* request) {
    garble("Iallgatherv", from, count);
    return PMPI_Iallgatherv(from, count, type, to, counts, offsets, room_type, comm, request);
}
