#include "system/process.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace simeck {

void forbid_core_dumps() {
    const rlimit none{0, 0};
    setrlimit(RLIMIT_CORE, &none);
}

void raise_open_file_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 32'768));
    setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace simeck
