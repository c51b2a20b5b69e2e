// A library for LD_PRELOAD that gives simeck-mpi the habits of some sites.
//
// MOCK_FALSE_HOLES  if set, SEEK_DATA finds no data in any file, as GPFS and ZFS once could
// MOCK_SEEK_LOG     a file that gets a line for each SEEK_DATA and SEEK_HOLE
// MOCK_NO_ACCOUNTS  if set, every look-up of a user fails with EIO
// MOCK_NFS4         if set, the attribute user.nfs4 shows as system.nfs4_acl

#include <dlfcn.h>
#include <sys/types.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string>

namespace {

bool is_mocked(const char* variable) {
    return std::getenv(variable) != nullptr &&
           std::string(program_invocation_short_name) == "simeck-mpi";
}

template <class Result, class... Arguments>
Result call_real(const char* function, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, function))(arguments...);
}

template <class Key>
void* look_up_user(const char* function, Key key) {
    if (!is_mocked("MOCK_NO_ACCOUNTS")) return call_real<void*>(function, key);
    errno = EIO;
    return nullptr;
}

const char* stored_name(const char* name) {
    return is_mocked("MOCK_NFS4") && std::string(name) == "system.nfs4_acl" ? "user.nfs4" : name;
}

ssize_t list_attributes(const char* function, const char* path, char* names, size_t size) {
    if (!is_mocked("MOCK_NFS4")) return call_real<ssize_t>(function, path, names, size);
    std::string all(4096, '\0');
    const auto length = call_real<ssize_t>(function, path, all.data(), all.size());
    if (length < 0) return length;
    all.resize(length);
    if (const size_t at = all.find("user.nfs4"); at != std::string::npos)
        all.replace(at, 9, "system.nfs4_acl");
    all.copy(names, size);
    return static_cast<ssize_t>(all.size());
}

}  // namespace

// Defines the C symbol NAME without clashing with the C library's own declaration of it.
#define MOCK(Result, NAME, ...)                       \
    Result mocked_##NAME(__VA_ARGS__) __asm__(#NAME); \
    Result mocked_##NAME(__VA_ARGS__)

MOCK(off_t, lseek64, int file, off_t offset, int whence) {
    if (is_mocked("MOCK_SEEK_LOG") && (whence == SEEK_DATA || whence == SEEK_HOLE))
        std::ofstream(std::getenv("MOCK_SEEK_LOG"), std::ios::app) << offset << "\n";
    if (!is_mocked("MOCK_FALSE_HOLES") || whence != SEEK_DATA)
        return call_real<off_t>("lseek64", file, offset, whence);
    errno = ENXIO;
    return -1;
}

MOCK(void*, getpwuid, uid_t id) {
    return look_up_user("getpwuid", id);
}
MOCK(void*, getpwnam, const char* name) {
    return look_up_user("getpwnam", name);
}

MOCK(ssize_t, listxattr, const char* path, char* names, size_t size) {
    return list_attributes("listxattr", path, names, size);
}
MOCK(ssize_t, llistxattr, const char* path, char* names, size_t size) {
    return list_attributes("llistxattr", path, names, size);
}
MOCK(ssize_t, getxattr, const char* path, const char* name, void* value, size_t size) {
    return call_real<ssize_t>("getxattr", path, stored_name(name), value, size);
}
MOCK(int, lsetxattr, const char* path, const char* name, const void* value, size_t size,
     int flags) {
    return call_real<int>("lsetxattr", path, stored_name(name), value, size, flags);
}
