#include "study/report/phases.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace simeck {

std::vector<std::string> phase_names(size_t count) {
    constexpr std::array names{"read", "cipher", "mac",   "write",
                               "mpi",  "sync",   "other", "compress"};
    return {names.begin(), names.begin() + count};
}

std::vector<double> mean_phases(const Table& table, const std::vector<size_t>& rows) {
    const auto mean = [&](const std::string& column) {
        double sum = 0;
        for (const size_t row : rows) sum += table.number(row, column);
        return sum / double(rows.size());
    };
    // Version 1.0's files lack this column, so their cells are empty in a merged table.
    const bool is_timed =
        table.has("compress_s") && std::none_of(rows.begin(), rows.end(), [&](size_t row) {
            return table.text(row, "compress_s").empty();
        });
    const double compress = is_timed ? mean("compress_s") : 0;
    std::vector<double> means;
    for (const std::string& phase : phase_names(usual_phases - 1))
        means.push_back(mean(phase + "_s"));
    means.push_back(mean("total_s") - std::accumulate(means.begin(), means.end(), compress));
    if (compress > 0) means.push_back(compress);
    return means;
}

std::string phase_chart(const Heading& heading, std::vector<Bar> bars) {
    const bool brief = std::all_of(bars.begin(), bars.end(), [](const Bar& bar) {
        return std::accumulate(bar.parts.begin(), bar.parts.end(), 0.0) < 1;
    });
    size_t count = usual_phases;
    for (const Bar& bar : bars) count = std::max(count, bar.parts.size());
    for (Bar& bar : bars) {
        bar.parts.resize(count);
        for (double& part : bar.parts) part *= brief ? 1000 : 1;
    }
    return bar_chart(heading, brief ? "milliseconds" : "seconds", phase_names(count), bars);
}

std::optional<LargestPhase> largest_phase(const std::vector<double>& parts) {
    constexpr std::array meanings = {"reading the input",
                                     "encrypting",
                                     "computing the chunks' tags",
                                     "writing the output",
                                     "moving data between ranks, and waiting for them",
                                     "waiting for the disk",
                                     "threads waiting for each other, and bookkeeping",
                                     "compressing"};
    double sum = 0;
    for (const double part : parts) sum += std::max(part, 0.0);
    if (!(sum > 0 && std::isfinite(sum))) return {};
    const size_t largest = std::max_element(parts.begin(), parts.end()) - parts.begin();
    return LargestPhase{phase_names(parts.size()).at(largest), meanings.at(largest),
                        parts[largest] / sum};
}

}  // namespace simeck
