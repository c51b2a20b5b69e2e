#include "study/report/phases.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace simeck {

const std::vector<std::string>& phase_names() {
    static const std::vector<std::string> names{"read", "cipher", "mac",  "write",
                                                "mpi",  "sync",   "other"};
    return names;
}

std::vector<double> mean_phases(const Table& table, const std::vector<size_t>& rows) {
    std::vector<double> means;
    double counted = 0;
    for (const std::string& phase : phase_names()) {
        double sum = 0;
        for (const size_t row : rows) {
            sum += table.number(row, phase == "other" ? "total_s" : phase + "_s");
        }
        means.push_back(sum / double(rows.size()) - (phase == "other" ? counted : 0));
        counted += means.back();
    }
    return means;
}

std::string phase_chart(const Heading& heading, std::vector<Bar> bars) {
    const bool brief = std::all_of(bars.begin(), bars.end(), [](const Bar& bar) {
        return std::accumulate(bar.parts.begin(), bar.parts.end(), 0.0) < 1;
    });
    for (Bar& bar : bars) {
        for (double& part : bar.parts) part *= brief ? 1000 : 1;
    }
    return bar_chart(heading, brief ? "milliseconds" : "seconds", phase_names(), bars);
}

std::optional<LargestPhase> largest_phase(const std::vector<double>& parts) {
    constexpr std::array meanings = {"reading the input",
                                     "encrypting",
                                     "computing the chunks' tags",
                                     "writing the output",
                                     "moving data between ranks, and waiting for them",
                                     "waiting for the disk",
                                     "threads waiting for each other, and bookkeeping"};
    double sum = 0;
    for (const double part : parts) sum += std::max(part, 0.0);
    if (!(sum > 0 && std::isfinite(sum))) return {};
    const size_t largest = std::max_element(parts.begin(), parts.end()) - parts.begin();
    return LargestPhase{phase_names().at(largest), meanings.at(largest), parts[largest] / sum};
}

}  // namespace simeck
