#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "support/catch.hpp"
#include "system/machine/cpus.hpp"

namespace {

/// The quota, or 0, of a process with these groups, given these files below /sys/fs/cgroup.
unsigned quota_of(const std::string& groups, const std::map<std::string, std::string>& files) {
    namespace fs = std::filesystem;
    std::string root = (fs::temp_directory_path() / "simeck-test-XXXXXX").string();
    REQUIRE(mkdtemp(root.data()) != nullptr);
    const auto write = [&](const std::string& name, const std::string& text) {
        fs::create_directories(fs::path(root + name).parent_path());
        std::ofstream(root + name) << text << "\n";
    };
    write("/proc/self/cgroup", groups);
    for (const auto& [name, text] : files) write("/sys/fs/cgroup/" + name, text);
    const auto quota = simeck::cpu_quota(root);
    fs::remove_all(root);
    return quota.value_or(0);
}

}  // namespace

TEST_CASE("the tightest CPU quota above a process counts") {
    CHECK(quota_of("0::/job/step", {{"job/step/cpu.max", "max 100000"}}) == 0);
    CHECK(quota_of("0::/job/step",
                   {{"job/step/cpu.max", "800000 100000"}, {"job/cpu.max", "250000 100000"}}) == 3);
    CHECK(quota_of("0::/", {{"cpu.max", "1000 100000"}}) == 1);

    // Version 1, where a container sees its own group as the top.
    const std::string groups = "3:cpuset:/other\n2:cpu,cpuacct:/docker/id\n0::/";
    CHECK(quota_of(groups, {{"cpu,cpuacct/cpu.cfs_quota_us", "200000"},
                            {"cpu,cpuacct/cpu.cfs_period_us", "100000"}}) == 2);
    CHECK(quota_of(groups, {{"cpu,cpuacct/docker/id/cpu.cfs_quota_us", "-1"},
                            {"cpu,cpuacct/docker/id/cpu.cfs_period_us", "100000"}}) == 0);
}
