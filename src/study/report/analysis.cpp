#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "study/analyze/analyze.hpp"
#include "study/report/sections.hpp"

namespace simeck {
namespace {

/// Dark where a pair is common, with the first byte across and the second upward.
Image as_plotted(const Image& recurrence) {
    Image plot{recurrence.name, recurrence.width, recurrence.height};
    for (size_t second = recurrence.width; second-- > 0;) {
        for (size_t first = 0; first < recurrence.height; ++first) {
            plot.pixels.push_back(255 - recurrence.pixels[first * recurrence.width + second]);
        }
    }
    return plot;
}

Series series_of(std::string name, Style style, const Table& table, std::string_view x,
                 std::string_view y) {
    Series series{std::move(name), style};
    for (size_t row = 0; row < table.rows.size(); ++row) {
        series.points.push_back({table.number(row, x), table.number(row, y)});
    }
    return series;
}

/// A horizontal guide as wide as `data`.
Series level(std::string name, double y, const Series& data) {
    return {std::move(name), Style::guide, {{data.points.front().x, y}, {data.points.back().x, y}}};
}

double mean_of(const Series& series) {
    double sum = 0;
    for (const Point& point : series.points) sum += point.y;
    return sum / double(series.points.size());
}

/// Draws whichever figures a file has the data for.
class Figures {
public:
    Figures(const ReportInput& source, Section& section, std::string label)
        : source_(source), section_(section), label_(std::move(label)) {}

    void draw() {
        pictures();
        if (const Table* data = table("histogram")) histograms(*data);
        if (const Table* data = table("block_entropy")) entropy(*data);
        if (const Table* data = table("key_correlation")) key_correlation(*data);
        if (const Table* data = table("linear")) linear(*data);
        if (const Table* data = table("differential")) differential(*data);
        if (const Table* data = table("key_avalanche")) avalanche(*data, "key");
        if (const Table* data = table("counter_avalanche")) avalanche(*data, "counter");
        if (const Table* data = table("positions")) positions(*data);
    }

private:
    [[nodiscard]] const Table* table(std::string_view name) const {
        const Table* found = source_.results.table(name);
        return found != nullptr && !found->rows.empty() ? found : nullptr;
    }

    [[nodiscard]] Heading heading(const std::string& title, bool plain = false) const {
        return {title, plain ? source_.text("input") : label_};
    }

    void add(std::string name, std::string svg, std::string caption = "") {
        section_.figures.push_back({std::move(name), std::move(svg), std::move(caption)});
    }

    /// Guides at the ends of the range that `test` accepts.
    void add_limits(std::vector<Series>& series, std::string_view test) const {
        const Table& tests = *table("tests");
        for (size_t row = 0; row < tests.rows.size(); ++row) {
            if (tests.text(row, "name") != test) continue;
            series.push_back(level("accepted range", tests.number(row, "high"), series[0]));
            series.push_back(level("", tests.number(row, "low"), series[0]));
        }
    }

    void pictures() {
        for (const std::string name :
             {"plain_image", "encrypted_image", "plain_recurrence", "encrypted_recurrence"}) {
            for (const Image& image : source_.results.images) {
                if (image.name != name || image.pixels.empty()) continue;
                const bool plain = name.starts_with("plain");
                if (name.ends_with("image")) {
                    const bool colour =
                        source_.text("image_channels") == "3" && image.width % 3 == 0;
                    add(name, picture(heading(plain ? "Plain image" : "Encrypted image", plain),
                                      png_url(image, colour)));
                    continue;
                }
                add(name,
                    picture(heading(plain ? "Recurrence, plain" : "Recurrence, encrypted", plain),
                            png_url(as_plotted(image), false), {{"byte", "next byte"}}),
                    "Darker pairs are more common. Figure 3 (a–c) of the 2024 paper.");
            }
        }
    }

    void histograms(const Table& data) {
        for (const bool density : {true, false}) {
            for (const std::string side : {"plain", "encrypted"}) {
                const std::string column = side + (density ? "_density" : "");
                const Series counts = series_of("", Style::columns, data, "value", column);
                add(side + (density ? "_density" : "_histogram"),
                    xy_chart(heading((density ? "Probability density, " : "Histogram, ") + side,
                                     side == "plain"),
                             {"byte value", Scale::linear, {256}, 32},
                             {density ? "probability" : "count", Scale::linear, {0}},
                             {counts, level("uniform", mean_of(counts), counts)}),
                    density ? "Figure 3 (d–f) of the 2024 paper." : "Figure 4 of the 2024 paper.");
            }
        }
    }

    void entropy(const Table& data) {
        const Series encrypted = series_of("encrypted", Style::dots, data, "block", "encrypted");
        const double random = data.number(0, "random");
        add("entropy",
            xy_chart(heading("Entropy of 256-byte blocks"), {"block"},
                     {"bits per byte", Scale::linear, {8}},
                     {encrypted, series_of("plain", Style::dots, data, "block", "plain"),
                      level(fmt::format("random bytes ({:.3f})", random), random, encrypted)}),
            "Blocks this short cannot reach 8 bits even when random. Figure 5 of the 2024 paper.");
    }

    void key_correlation(const Table& data) {
        const Cell* field = source_.results.field("sample_bytes");
        const int64_t* bytes = field != nullptr ? std::get_if<int64_t>(field) : nullptr;
        if (bytes == nullptr || *bytes < 2) return;
        const double deviation = 1 / std::sqrt(double(*bytes - 1));
        double reach = 4 * deviation;
        const Series values = series_of("", Style::dots, data, "key", "correlation");
        for (const Point& point : values.points) {
            if (std::abs(point.y) <= 1) reach = std::max(reach, std::abs(point.y));
        }
        constexpr int half = 16;
        const double bin = reach / half;
        Series density{fmt::format("{} keys", values.points.size()), Style::columns};
        for (int i = -half; i <= half; ++i) density.points.push_back({i * bin, 0});
        for (const Point& point : values.points) {
            if (!(std::abs(point.y) <= 1)) continue;
            density.points[std::lround(point.y / bin) + half].y +=
                1 / (bin * double(values.points.size()));
        }
        Series normal{"independent bytes", Style::guide};
        for (int i = -40; i <= 40; ++i) {
            const double height = std::exp(-0.005 * i * i) / std::sqrt(2 * std::numbers::pi);
            normal.points.push_back({0.1 * i * deviation, height / deviation});
        }
        add("key_correlation",
            xy_chart(heading("Correlation of plaintext and ciphertext"),
                     {"correlation coefficient", Scale::linear, {-reach - bin, reach + bin}},
                     {"probability density", Scale::linear, {0}}, {density, normal}),
            "Figure 6 of the 2024 paper.");
    }

    void linear(const Table& data) {
        const Series blocks =
            series_of("16-byte blocks", Style::dots, data, "block", "probability");
        add("linear",
            xy_chart(heading("Linear probability"), {"block"},
                     {"share of equal bits", Scale::linear, {0.3, 0.7}},
                     {blocks, level("ideal", 0.5, blocks)}),
            fmt::format("The mean is {:.4f}. Figure 7 of the 2024 paper.", mean_of(blocks)));
    }

    void differential(const Table& data) {
        const Series fresh = series_of("fresh counter", Style::dots, data, "block", "correlation");
        const Series same = series_of("counter reused, which encrypt never does", Style::dots, data,
                                      "block", "same_counter");
        add("differential",
            xy_chart(heading("Messages that differ by one bit a block"), {"block"},
                     {"correlation of ciphertexts", Scale::linear, {-1, 1}},
                     {fresh, same, level("ideal", 0, fresh)}),
            fmt::format("The means are {:.4f} and {:.4f}. Figure 8 of the 2024 paper.",
                        mean_of(fresh), mean_of(same)));
    }

    void avalanche(const Table& data, const std::string& input) {
        std::vector<Series> series{series_of("mean output bit", Style::line, data, "bit", "mean"),
                                   series_of("most often", Style::dots, data, "bit", "most"),
                                   series_of("least often", Style::dots, data, "bit", "least")};
        add_limits(series, data.name);
        add(data.name,
            xy_chart(heading("Avalanche from the " + input),
                     {"flipped " + input + " bit",
                      Scale::linear,
                      {double(data.rows.size())},
                      data.rows.size() > 128 ? 32.0 : 16.0},
                     {"flip rate", Scale::linear, {0.3, 0.7}}, series),
            "Flipping any input bit should flip each output bit half of the time.");
    }

    void positions(const Table& data) {
        std::vector<Series> series{
            series_of("block[j]", Style::marked, data, "position", "position_bias"),
            series_of("block[j] ^ block[j+1]", Style::marked, data, "position",
                      "block_difference")};
        add_limits(series, "position_bias");
        add("positions",
            xy_chart(heading("Keystream bias by byte position"),
                     {"byte of the block", Scale::linear, {}, 1}, {"chi-squared", Scale::log10},
                     series),
            "A block's bytes, and their differences from the next block's, should be uniform.");
    }

    const ReportInput& source_;
    Section& section_;
    std::string label_;
};

Finding verdict_of(const ReportInput& source, const Table& tests, const std::string& label) {
    std::vector<std::string> failed;
    for (size_t row = 0; row < tests.rows.size(); ++row) {
        if (tests.number(row, "passed") == 0) failed.push_back(tests.text(row, "name"));
    }
    return {"Statistical tests", label + ":",
            " " + conclusion_of(source.results) +
                (failed.empty() ? "" : " They are " + join(failed, ", ") + "."),
            !failed.empty()};
}

}  // namespace

Section analysis_section(const ReportInput& source) {
    const Table* tests = source.results.table("tests");
    if (tests == nullptr || tests->rows.empty()) {
        throw Error(ErrorKind::damaged, "it has no table 'tests'", "run simeck-mpi analyze again");
    }
    const std::string label = source.text("cipher") + ", " + source.text("rounds") + " rounds";
    Section section{"analysis", "Statistical analysis: " + label};
    section.notes = {fmt::format("Input: {}, {} bytes. Seed {}. From {}.", source.text("input"),
                                 source.text("bytes"), source.text("seed"), source.path),
                     conclusion_of(source.results)};
    section.notes.emplace_back(
        "Figure numbers are those of Fanfakh, Abduljalil and Al-Qurabat (2024).");
    section.tables.push_back(readable_verdicts(*tests));
    if (const Table* skipped = source.results.table("skipped")) {
        for (size_t row = 0; row < skipped->rows.size(); ++row) {
            section.notes.push_back(fmt::format("{} did not run: {}.", skipped->text(row, "name"),
                                                skipped->text(row, "reason")));
        }
    }
    Table meanings{"what each statistic is"};
    for (size_t row = 0; row < tests->rows.size(); ++row) {
        meanings.add(
            {{"test", tests->text(row, "name")}, {"statistic", tests->text(row, "measures")}});
    }
    section.details.push_back(std::move(meanings));
    Figures(source, section, label).draw();
    section.lead_with("key_avalanche");
    section.lead_with("positions");
    section.findings = {verdict_of(source, *tests, label)};
    return section;
}

}  // namespace simeck
