#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "core/base/error.hpp"
#include "core/base/units.hpp"
#include "study/report/sections.hpp"

namespace simeck {
namespace {

std::string kernel_of(const Table& bench, size_t row) {
    const std::string isa = bench.text(row, "isa");
    return bench.text(row, "kernel") + (isa.empty() ? "" : " " + isa);
}

constexpr const char* turns_caption = "A whisker spans the median and the best turn.";

/// How many times faster the best turn was than the median one.
double best_to_median(const Table& bench, size_t row) {
    if (!bench.has("best_bytes_per_second")) return std::nan("");
    return bench.number(row, "best_bytes_per_second") / bench.number(row, "bytes_per_second");
}

Bar cycles_bar(std::string label, const Table& bench, size_t row) {
    const double cycles = bench.number(row, "cycles_per_byte");
    return {std::move(label), {cycles}, cycles, cycles * best_to_median(bench, row)};
}

/// Returns the row of the cipher's fastest kernel at its largest size.
size_t add_cipher_figures(Section& section, const Table& bench, const std::vector<size_t>& rows,
                          const std::string& machine) {
    const auto size = [&](size_t row) { return bench.number(row, "size"); };
    const auto rate = [&](size_t row) { return bench.number(row, "bytes_per_second"); };
    const auto cycles = [&](size_t row) { return bench.number(row, "cycles_per_byte"); };
    std::vector<size_t> ranked = rows;
    std::stable_sort(ranked.begin(), ranked.end(), [&](size_t a, size_t b) {
        return std::pair(size(b), cycles(a)) < std::pair(size(a), cycles(b));
    });
    const size_t best = ranked[0];
    const std::string cipher = bench.text(best, "cipher");
    std::vector<Bar> bars;
    std::vector<Series> lines;
    std::map<std::string, std::string> fastest_of_kernel;
    for (const size_t row : ranked) {
        const std::string name = kernel_of(bench, row);
        if (size(row) == size(best)) bars.push_back(cycles_bar(name, bench, row));
        if (fastest_of_kernel.try_emplace(bench.text(row, "kernel"), name).second) {
            lines.push_back({name});
        }
        for (Series& line : lines) {
            if (line.name != name) continue;
            const double median = rate(row) / 1e9;
            line.points.push_back({size(row), median, median, median * best_to_median(bench, row)});
        }
    }
    if (bars.size() < 2) return best;
    // Sorting by name keeps a kernel's colour from one cipher to the next.
    std::sort(lines.begin(), lines.end(),
              [](const Series& a, const Series& b) { return a.name < b.name; });
    const std::string largest = format_size(static_cast<uint64_t>(size(best)));
    section.figures.push_back(
        {"cycles-" + cipher,
         bar_chart({"Cycles per byte by kernel: " + cipher, largest + " on " + machine},
                   "cycles per byte (less is faster)", {}, bars),
         turns_caption});
    if (size(ranked.back()) != size(best)) {
        section.figures.push_back(
            {"throughput-" + cipher,
             xy_chart({"Throughput by size: " + cipher, machine}, {"size", Scale::sizes},
                      {"throughput (GB/s)", Scale::linear, {0}}, lines),
             std::string(
                 "Each kernel with the instruction set that is fastest at the largest size. ") +
                 turns_caption});
    }
    return best;
}

Table readable_bench(std::string name, const Table& bench, const std::vector<size_t>& rows) {
    Table readable{std::move(name)};
    for (const size_t row : rows) {
        const double median = bench.number(row, "bytes_per_second") / 1e9;
        const double best = median * best_to_median(bench, row);
        readable.add(
            {{"cipher", bench.text(row, "cipher")},
             {"kernel", bench.text(row, "kernel")},
             {"isa", bench.text(row, "isa")},
             {"size", format_size(static_cast<uint64_t>(bench.number(row, "size")))},
             {"GB/s", fmt::format("{:.3f}", median)},
             {"best GB/s", std::isfinite(best) ? fmt::format("{:.3f}", best) : "-"},
             {"cycles/byte", fmt::format("{:.2f}", bench.number(row, "cycles_per_byte"))}});
    }
    return readable;
}

void add_fastest_figures(Section& section, const Table& bench, std::vector<size_t> winners,
                         const std::string& machine) {
    std::sort(winners.begin(), winners.end(), [&](size_t a, size_t b) {
        return bench.number(a, "cycles_per_byte") < bench.number(b, "cycles_per_byte");
    });
    std::vector<Bar> cycles;
    std::vector<Bar> rates;
    for (const size_t row : winners) {
        const std::string label = bench.text(row, "cipher") + ", " + kernel_of(bench, row);
        const double median = bench.number(row, "bytes_per_second") / 1e9;
        cycles.push_back(cycles_bar(label, bench, row));
        rates.push_back({label, {median}, median, median * best_to_median(bench, row)});
    }
    const std::string subtitle = "the largest size on " + machine;
    section.figures.insert(section.figures.begin(),
                           {{"cycles",
                             bar_chart({"Cycles per byte: each cipher's fastest kernel", subtitle},
                                       "cycles per byte (less is faster)", {}, cycles),
                             turns_caption},
                            {"throughput",
                             bar_chart({"Throughput: each cipher's fastest kernel", subtitle},
                                       "throughput (GB/s)", {}, rates),
                             turns_caption}});
}

Finding fastest_kernel(const ReportInput& source, const Table& bench, size_t row) {
    return {"Fastest kernel",
            fmt::format("{} for {}: {} GB/s", kernel_of(bench, row), bench.text(row, "cipher"),
                        three_digits(bench.number(row, "bytes_per_second") / 1e9)),
            fmt::format(" on one core at {}, and {} cycles a byte at best ({}).",
                        format_size(static_cast<uint64_t>(bench.number(row, "size"))),
                        three_digits(bench.number(row, "cycles_per_byte")), source.path)};
}

}  // namespace

Section bench_section(const ReportInput& source, const Table& bench) {
    std::vector<size_t> rows(bench.rows.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::map<std::string, std::vector<size_t>> by_cipher;
    double largest = 0;
    for (const size_t row : rows) {
        const double size = bench.number(row, "size");
        if (!(size >= 0 && size < 1e18 && bench.number(row, "cycles_per_byte") >= 0)) {
            throw Error(ErrorKind::damaged,
                        fmt::format("row {} of table 'bench' has no valid size and speed", row + 1),
                        "give a file that simeck-mpi wrote");
        }
        by_cipher[bench.text(row, "cipher")].push_back(row);
        largest = std::max(largest, size);
    }
    Section section{"kernels", "Kernel speed: " + source.path};
    const std::string machine = source.text("cpu", "an unknown CPU");
    section.notes.push_back(
        "One core of " + machine +
        ". Throughput is the median turn's, and cycles per byte the best turn's.");
    std::vector<size_t> winners;
    for (const size_t row : rows) {
        const std::vector<size_t>& same = by_cipher[bench.text(row, "cipher")];
        if (row == same[0]) winners.push_back(add_cipher_figures(section, bench, same, machine));
    }
    if (winners.size() > 1 || section.figures.empty()) {
        add_fastest_figures(section, bench, winners, machine);
    }
    section.figures.at(0).leads = true;
    section.lead_with("throughput");
    // The first cipher is the default or the one asked for, whereas the fastest is a weak one.
    section.findings = {fastest_kernel(source, bench, winners[0])};
    Table all = readable_bench("every kernel and size", bench, rows);
    if (std::erase_if(rows, [&](size_t row) { return bench.number(row, "size") < largest; }) > 0) {
        section.details.push_back(std::move(all));
    }
    section.tables.push_back(readable_bench("every kernel at the largest size", bench, rows));
    return section;
}

}  // namespace simeck
