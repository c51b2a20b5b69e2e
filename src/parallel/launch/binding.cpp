
#include <algorithm>
#include <array>
#include <fstream>

#include "core/base/text.hpp"
#include "parallel/launch/launcher.hpp"
#include "system/machine/cpus.hpp"
#include "system/machine/kernel_files.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

constexpr std::array binding_settings = {"hwloc_base_binding_policy", "hwloc_base_bind_to_core",
                                         "hwloc_base_bind_to_socket", "hwloc_base_cpu_set",
                                         "hwloc_base_cpu_list",       "hwloc_base_slot_list",
                                         "rmaps_base_mapping_policy", "rmaps_base_cpus_per_rank",
                                         "rmaps_base_cpus_per_proc",  "orte_rankfile",
                                         "rmaps_rank_file_path"};
constexpr std::array binding_tools = {"taskset", "numactl", "hwloc-bind", "likwid-pin"};

template <class Names>
bool mentions(std::string_view text, const Names& names) {
    return std::any_of(names.begin(), names.end(),
                       [&](const char* name) { return text.find(name) != std::string_view::npos; });
}

/// mpirun passes on the settings of its flags, but not those of its files.
bool a_settings_file_binds(int mpirun) {
    const std::string program = real_path("/proc/" + std::to_string(mpirun) + "/exe").value_or("");
    const std::string prefix = folder_of(folder_of(program));
    std::string files = environment("HOME").value_or("") + "/.openmpi/mca-params.conf," +
                        environment("OPAL_SYSCONFDIR")
                            .value_or(prefix == "/usr" ? "/etc/openmpi" : prefix + "/etc") +
                        "/openmpi-mca-params.conf";
    for (const char* name : {"OMPI_MCA_mca_base_param_files", "OMPI_MCA_mca_base_param_file_prefix",
                             "OMPI_MCA_mca_base_envar_file_prefix"}) {
        files += "," + environment(name).value_or("");
    }
    for (const std::string_view path : split(files, ',')) {
        std::ifstream file{std::string(path)};
        for (std::string line; std::getline(file, line);) {
            if (mentions(line.substr(0, line.find('#')), binding_settings)) return true;
        }
    }
    return false;
}

}  // namespace

Binder binder_of(const std::vector<int>& cpus, int rank) {
    const std::string started = environment("OMPI_COMMAND").value_or("");
    // The kernel keeps 15 bytes of a program's name.
    const bool is_wrapped = started.substr(0, 15) != kernel_value("/proc/self/comm");
    if (is_wrapped && mentions(started + environment("OMPI_ARGV").value_or(""), binding_tools)) {
        return Binder::user;
    }
    const auto is_passed_on = [](const char* setting) {
        return environment(("OMPI_MCA_" + std::string(setting)).c_str()).has_value();
    };
    const auto mpirun = mpirun_process();
    // Only Open MPI 4 has ORTE, and only it passes the user's flags on in the environment.
    if (!mpirun || !environment("OMPI_MCA_orte_hnp_uri") || environment("OMP_PROC_BIND") ||
        environment("OMP_PLACES") ||
        std::any_of(binding_settings.begin(), binding_settings.end(), is_passed_on)) {
        return Binder::unknown;
    }
    if (a_settings_file_binds(*mpirun)) return Binder::user;
    if (!is_wrapped) return Binder::mpiruns_default;
    // By default rank 0 gets mpirun's first CPU.
    return rank == 0 && cpus.front() != allowed_cpus(*mpirun).front() ? Binder::user
                                                                      : Binder::unknown;
}

}  // namespace simeck
