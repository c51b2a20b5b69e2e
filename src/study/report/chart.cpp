#include "study/report/chart.hpp"

#include <map>
#include <numeric>
#include <set>

#include "core/base/text.hpp"
#include "study/report/canvas.hpp"
#include "study/report/ruler.hpp"

namespace simeck {
namespace {

constexpr std::string_view grid_colour = "#e3e6ea";
constexpr std::string_view oversubscribed_note = "oversubscribed: more workers than CPUs";

/// Mostly Okabe and Ito's colours, which colour-blind readers can tell apart.
std::string_view colour_of(size_t index) {
    constexpr auto colours = std::to_array<std::string_view>(
        {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d3a9b", "#333333"});
    return colours[index % colours.size()];
}

std::string marker(double x, double y, size_t index, bool hollow) {
    constexpr auto shapes = std::to_array<std::string_view>(
        {"m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0z", "m-3-3h6v6h-6z", "m0-4l3.8 6.6h-7.6z",
         "m0-4l4 4-4 4-4-4z", "m0 4l3.8-6.6h-7.6z"});
    return fmt::format(R"(<path d="M{:.1f} {:.1f}{}" fill="{}" stroke="{}" stroke-width="1.5"/>)",
                       x, y, shapes[index % shapes.size()], hollow ? "#fff" : colour_of(index),
                       colour_of(index));
}

std::string stroke(const std::string& path, Style style, size_t index) {
    const bool guide = style == Style::guide;
    return fmt::format(
        R"(<path d="{}" fill="none" stroke="{}" stroke-width="{}" stroke-linejoin="round"{}/>)",
        path, guide ? Canvas::ink : colour_of(index), style == Style::marked ? 1.8 : 1.2,
        guide ? R"( stroke-dasharray="5 4")" : "");
}

std::string swatch(size_t index) {
    return fmt::format(R"(<rect x="-6" y="-6" width="12" height="12" fill="{}"/>)",
                       colour_of(index));
}

void draw_series(Canvas& canvas, const Series& series, size_t index, const Ruler& x,
                 const Ruler& y) {
    std::map<double, double> highest;
    std::string marks;
    for (const Point& point : series.points) {
        if (!x.shows(point.x) || !y.shows(point.y)) continue;
        double& best = highest.try_emplace(point.x, point.y).first->second;
        best = std::max(best, point.y);
        if (y.shows(point.low) && y.shows(point.high)) {
            canvas.add(fmt::format(
                R"(<path d="M{:.1f} {:.1f}h10m-5 0V{:.1f}m-5 0h10" fill="none" stroke="{}"/>)",
                x(point.x) - 5, y(point.low), y(point.high), colour_of(index)));
        }
        if (series.style == Style::marked) {
            marks += marker(x(point.x), y(point.y), index, point.oversubscribed);
        }
    }
    if (highest.empty()) return;
    const double spacing = (x(highest.rbegin()->first) - x(highest.begin()->first)) /
                           std::max(1.0, double(highest.size()) - 1);
    std::string path;
    for (const auto& [across, up] : highest) {
        const bool joined = series.style != Style::dots && series.style != Style::columns;
        path +=
            fmt::format("{}{:.1f} {:.1f}", joined && !path.empty() ? 'L' : 'M', x(across), y(up));
        if (series.style == Style::dots) path += "h0";
        if (series.style == Style::columns) path += fmt::format("V{:.1f}", y(0));
    }
    if (series.style == Style::dots) {
        canvas.add(
            fmt::format(R"(<path d="{}" stroke="{}" stroke-width="3" stroke-linecap="round"/>)",
                        path, colour_of(index)));
    } else if (series.style == Style::columns) {
        canvas.add(fmt::format(R"(<path d="{}" stroke="{}" stroke-width="{:.2f}"/>)", path,
                               colour_of(index), spacing > 4 ? spacing - 1 : spacing + 0.3));
    } else {
        canvas.add(stroke(path, series.style, index) + marks);
    }
}

std::string sample_of(Style style, size_t index) {
    if (style == Style::columns) return swatch(index);
    if (style == Style::dots) return fmt::format(R"(<circle r="3" fill="{}"/>)", colour_of(index));
    return stroke("M-10 0h20", style, index) +
           (style == Style::marked ? marker(0, 0, index, false) : "");
}

}  // namespace

std::string markup_text(std::string_view text) {
    std::string safe;
    for (const char c : escape(text)) {
        const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
        safe += special ? fmt::format("&#{};", int{c}) : std::string(1, c);
    }
    return safe;
}

std::string xy_chart(const Heading& heading, const Axis& x_axis, const Axis& y_axis,
                     const std::vector<Series>& series) {
    std::vector<double> xs;
    std::vector<double> ys;
    bool oversubscribed = false;
    for (const Series& one : series) {
        for (const Point& point : one.points) {
            xs.push_back(point.x);
            ys.insert(ys.end(), {point.y, point.low, point.high});
            oversubscribed = oversubscribed || point.oversubscribed;
        }
    }
    Canvas canvas(heading);
    const double top = canvas.top() + 6;
    const double bottom = top + 230;
    const double left = 80;
    const double right = Canvas::width - 24;
    const Ruler x(x_axis, xs, left, right);
    const Ruler y(y_axis, ys, bottom, top);
    for (const auto& [at, label] : y.ticks) {
        canvas.line(left, at, right, at, grid_colour);
        canvas.ending_at(left - 7, at + 4, label, Canvas::faint_ink);
    }
    for (const auto& [at, label] : x.ticks) {
        canvas.line(at, bottom, at, bottom + 4, Canvas::faint_ink);
        canvas.centred(at, bottom + 17, label, Canvas::faint_ink);
    }
    canvas.line(left, bottom, right, bottom, Canvas::faint_ink);
    canvas.centred((left + right) / 2, bottom + 35, x_axis.title);
    canvas.upright(22, (top + bottom) / 2, y_axis.title);

    std::vector<LegendEntry> legend;
    size_t index = 0;
    for (const Series& one : series) {
        draw_series(canvas, one, index, x, y);
        if (!one.name.empty()) legend.push_back({one.name, sample_of(one.style, index)});
        if (one.style != Style::guide) ++index;
    }
    if (oversubscribed) {
        legend.push_back({"hollow = " + std::string(oversubscribed_note),
                          R"(<circle r="3.2" fill="#fff" stroke="#333" stroke-width="1.5"/>)"});
    }
    return canvas.finish(bottom + 38, legend);
}

std::string bar_chart(const Heading& heading, const std::string& unit,
                      const std::vector<std::string>& parts, const std::vector<Bar>& bars) {
    const auto drawable = [](double part) { return part > 0 && part < 1e15 ? part : 0; };
    std::vector<double> totals;
    double left = 0;
    for (const Bar& bar : bars) {
        totals.push_back(
            std::accumulate(bar.parts.begin(), bar.parts.end(), 0.0,
                            [&](double sum, double part) { return sum + drawable(part); }));
        totals.push_back(drawable(bar.high));
        left = std::max(left, 20 + Canvas::width_of(Canvas::shortened(bar.label, 40)));
    }
    Canvas canvas(heading);
    const double pitch = bars.size() > 8 ? 19 : 28;
    const double bottom = canvas.top() + 4 + pitch * double(bars.size());
    const double right = Canvas::width - 52;
    const Ruler x({.covers = {0}}, totals, left, right);
    for (const auto& [at, label] : x.ticks) {
        canvas.line(at, canvas.top(), at, bottom, grid_colour);
        canvas.centred(at, bottom + 15, label, Canvas::faint_ink);
    }
    canvas.centred((left + right) / 2, bottom + 33, unit);
    for (size_t row = 0; row < bars.size(); ++row) {
        const double middle = canvas.top() + 2 + pitch * (double(row) + 0.5);
        canvas.ending_at(left - 7, middle + 4, Canvas::shortened(bars[row].label, 40));
        double sum = 0;
        for (size_t part = 0; part < bars[row].parts.size(); ++part) {
            const double start = x(sum);
            sum += drawable(bars[row].parts[part]);
            canvas.box(start, middle - 0.36 * pitch, x(sum) - start, 0.72 * pitch, colour_of(part));
        }
        if (unit.ends_with("(%)")) continue;  // every share adds up to 100
        const double high = drawable(bars[row].high);
        if (high > 0) {
            canvas.add(fmt::format(
                R"(<path d="M{:.1f} {:.1f}v8m0-4H{:.1f}m0-4v8" fill="none" stroke="{}"/>)",
                x(drawable(bars[row].low)), middle - 4, x(high), Canvas::ink));
        }
        // At a whisker's end, the bar's value would pass for the whisker's.
        canvas.text(high > 0 ? right + 8 : x(sum) + 5, middle + 4,
                    sum > 0 ? short_number(sum) : "-", "", Canvas::faint_ink);
    }
    std::vector<LegendEntry> legend;
    for (size_t part = 0; part < parts.size(); ++part) {
        legend.push_back({parts[part], swatch(part)});
    }
    return canvas.finish(bottom + 36, legend);
}

std::string heat_map(const Heading& heading, const std::string& x_title, const std::string& y_title,
                     const std::vector<HeatCell>& cells) {
    std::set<double> xs;
    std::set<double> ys;
    double most = 0;
    for (const HeatCell& cell : cells) {
        xs.insert(cell.x);
        ys.insert(cell.y);
        if (std::isfinite(cell.value)) most = std::max(most, cell.value);
    }
    Canvas canvas(heading);
    const double across = std::min(150.0, 450 / double(xs.size()));
    const double down = std::clamp(236 / double(ys.size()), 22.0, 80.0);
    const double left = 66 + (450 - across * double(xs.size())) / 2;
    const double bottom = canvas.top() + down * double(ys.size());
    const auto x_of = [&](double x) {
        return left + across * (0.5 + double(std::distance(xs.begin(), xs.find(x))));
    };
    const auto y_of = [&](double y) {
        return bottom - down * (0.5 + double(std::distance(ys.begin(), ys.find(y))));
    };
    std::vector<LegendEntry> legend;
    for (const HeatCell& cell : cells) {
        const double share = cell.value > 0 && cell.value <= most ? cell.value / most : 0;
        const auto blend = [&](double pale, double deep) {
            return int(pale + share * (deep - pale));
        };
        canvas.box(
            x_of(cell.x) - across / 2, y_of(cell.y) - down / 2, across - 2, down - 2,
            fmt::format("#{:02x}{:02x}{:02x}", blend(240, 8), blend(246, 74), blend(252, 140)));
        const std::string_view colour = share > 0.62 ? "#fff" : "#000";
        const bool has_note =
            !cell.note.empty() && down >= 36 && Canvas::width_of(cell.note) < across;
        canvas.centred(x_of(cell.x), y_of(cell.y) + (has_note ? -4 : 3),
                       three_digits(cell.value) + (cell.oversubscribed ? "*" : ""), colour);
        if (has_note) {
            canvas.text(x_of(cell.x), y_of(cell.y) + 11, cell.note,
                        R"(text-anchor="middle" font-size="11")", colour);
        }
        if (cell.oversubscribed) legend = {{"* " + std::string(oversubscribed_note), ""}};
    }
    for (const double x : xs) {
        canvas.centred(x_of(x), bottom + 14, short_number(x), Canvas::faint_ink);
    }
    for (const double y : ys) {
        canvas.ending_at(left - 7, y_of(y) + 3, short_number(y), Canvas::faint_ink);
    }
    canvas.centred(291, bottom + 32, x_title);
    canvas.upright(left - 40, (canvas.top() + bottom) / 2, y_title);
    return canvas.finish(bottom + 35, legend);
}

std::string picture(const Heading& heading, const std::string& url,
                    const std::optional<std::pair<std::string, std::string>>& axes) {
    Canvas canvas(heading);
    const double side = axes ? 256 : 384;
    const double left = (Canvas::width - side) / 2;
    const double top = canvas.top() + 4;
    canvas.add(fmt::format(R"(<image x="{}" y="{}" width="{}" height="{}" href="{}" )"
                           R"(style="image-rendering:pixelated"/>)",
                           left, top, side, side, url));
    if (!axes) return canvas.finish(top + side + 2);
    canvas.add(fmt::format(R"(<path d="M{} {}h257v257h-257z" fill="none" stroke="{}"/>)",
                           left - 0.5, top - 0.5, Canvas::faint_ink));
    for (const double value : {0, 64, 128, 192, 255}) {
        canvas.centred(left + value, top + side + 16, short_number(value), Canvas::faint_ink);
        canvas.ending_at(left - 7, top + side - value + 4, short_number(value), Canvas::faint_ink);
    }
    canvas.centred(left + side / 2, top + side + 34, axes->first);
    canvas.upright(left - 38, top + side / 2, axes->second);
    return canvas.finish(top + side + 37);
}

}  // namespace simeck
