#include "study/report/sections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace simeck {
namespace {

constexpr size_t most_findings_a_topic = 3;

std::string software_of(const ReportInput& source) {
    std::vector<std::string> parts;
    const auto add = [&](const char* before, const char* field, const char* after) {
        if (!source.text(field).empty()) parts.push_back(before + source.text(field) + after);
    };
    add("simeck-mpi ", "program_version", "");
    add("", "build", " build");
    add("", "compiler", "");
    add("", "mpi", "");
    return join(parts, ", ");
}

std::vector<Finding> machines_of(const std::vector<ReportInput>& sources) {
    std::map<std::pair<std::string, std::string>, std::set<std::string>> hosts_of_machine;
    for (const ReportInput& source : sources) {
        if (source.text("cpu").empty()) continue;
        std::set<std::string>& hosts = hosts_of_machine[{source.text("cpu"), software_of(source)}];
        const std::string names = source.text("hosts", source.text("host"));
        for (const std::string_view host : split(names, ',')) {
            if (!host.empty()) hosts.emplace(host);
        }
    }
    std::vector<Finding> findings;
    for (const auto& [machine, hosts] : hosts_of_machine) {
        std::string rest;
        if (!hosts.empty()) {
            rest = ", on " +
                   (hosts.size() == 1 ? "host " + *hosts.begin() : count_of(hosts.size(), "host"));
        }
        if (!machine.second.empty()) rest += "; " + machine.second;
        findings.push_back({"Machine", machine.first, rest + "."});
    }
    if (findings.empty()) findings.push_back({"Machine", "Unknown", ": no file names it."});
    return findings;
}

void caution_about_builds(Report& report, const std::vector<ReportInput>& sources) {
    std::set<std::string> builds;
    for (const ReportInput& source : sources) {
        const std::string build = source.text("build", "Release");
        // CMake's optimised types, or flags that stand in for one, as a distribution's do.
        const bool is_optimised = build.find("Rel") != std::string::npos ||
                                  build.find("-O2") != std::string::npos ||
                                  build.find("-O3") != std::string::npos;
        if (source.kind() == "analyze" || is_optimised || !builds.insert(build).second) continue;
        report.cautions.push_back(fmt::format(
            "the build {} is not optimised, so its speeds are not the program's", quote(build)));
    }
}

/// Keeps each topic together and short, but drops no bad news.
std::vector<Finding> shortened(const std::vector<Finding>& all) {
    std::vector<Finding> kept;
    std::set<std::string> topics;
    for (const Finding& first : all) {
        if (!topics.insert(first.topic).second) continue;
        size_t seen = 0;
        size_t dropped = 0;
        for (const Finding& finding : all) {
            if (finding.topic != first.topic) continue;
            if (++seen <= most_findings_a_topic || finding.is_bad) {
                kept.push_back(finding);
            } else {
                ++dropped;
            }
        }
        if (dropped > 0) kept.push_back({first.topic, "", fmt::format("And {} more.", dropped)});
    }
    return kept;
}

}  // namespace

void summarize(Report& report, const std::vector<ReportInput>& sources) {
    std::vector<Finding> findings = machines_of(sources);
    findings.insert(findings.end(), report.findings.begin(), report.findings.end());
    std::set<std::string> kinds_that_lead;
    for (Section& section : report.sections) {
        findings.insert(findings.end(), section.findings.begin(), section.findings.end());
        const bool leads = std::any_of(section.figures.begin(), section.figures.end(),
                                       [](const Figure& figure) { return figure.leads; });
        if (!leads || kinds_that_lead.insert(section.name).second) continue;
        for (Figure& figure : section.figures) figure.leads = false;
    }
    report.findings = shortened(findings);
    caution_about_builds(report, sources);
}

}  // namespace simeck
