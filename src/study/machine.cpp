#include "study/machine.hpp"

#include <array>
#include <ctime>

#include "parallel/world.hpp"
#include "system/machine/host.hpp"

namespace simeck {

std::string_view program_version() {
    return SIMECK_VERSION;
}

Record describe_machine() {
    const std::time_t now = std::time(nullptr);
    std::tm utc{};
    std::array<char, 32> date{};
    std::strftime(date.data(), date.size(), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
    return {{"program_version", program_version()},
            {"build", SIMECK_BUILD},
            {"compiler", SIMECK_COMPILER},
            {"cpu", cpu_model()},
            {"host", host_name()},
            {"mpi", mpi_version()},
            {"date", date.data()}};
}

}  // namespace simeck
