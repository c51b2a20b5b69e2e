#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "study/text_table.hpp"

namespace simeck {

/// Any text, made safe inside HTML or SVG.
std::string markup_text(std::string_view text);

/// Drawn inside the picture, so that it can stand alone.
struct Heading {
    std::string title;
    std::string subtitle;
};

enum class Scale {
    linear,
    counts,  // logarithmic, with ticks at the values that were measured
    sizes,   // the same, in bytes
    log2,
    log10,
};

struct Axis {
    std::string title;
    Scale scale = Scale::linear;
    /// Values that the axis takes in, whatever the data.
    std::vector<double> covers;
    /// Zero picks a round step, and pads the axis to whole steps.
    double step = 0;
};

struct Point {
    double x = 0;
    double y = 0;
    double low = std::nan("");
    double high = std::nan("");
    bool oversubscribed = false;
};

enum class Style {
    marked,  // a line through the highest point at each x, with a marker on every point
    line,
    dots,
    columns,
    guide,  // dark and dashed: an ideal or a limit
};

struct Series {
    std::string name;  // empty for no entry in the legend
    Style style = Style::marked;
    std::vector<Point> points;
};

struct Bar {
    std::string label;
    std::vector<double> parts;
    /// The ends of a whisker.
    double low = std::nan("");
    double high = std::nan("");
};

struct HeatCell {
    double x = 0;
    double y = 0;
    double value = 0;
    bool oversubscribed = false;
    /// Goes under the value, where the cell has room.
    std::string note;
};

// Each returns one SVG document on its own white ground. Values that are not finite are left out.

std::string xy_chart(const Heading& heading, const Axis& x, const Axis& y,
                     const std::vector<Series>& series);
/// Horizontal bars, stacked where there is more than one part.
std::string bar_chart(const Heading& heading, const std::string& unit,
                      const std::vector<std::string>& parts, const std::vector<Bar>& bars);
std::string heat_map(const Heading& heading, const std::string& x_title, const std::string& y_title,
                     const std::vector<HeatCell>& cells);
/// A bitmap given as a data URL. With `axes`, it spans the byte values 0 to 255 both ways.
std::string picture(const Heading& heading, const std::string& url,
                    const std::optional<std::pair<std::string, std::string>>& axes = {});

}  // namespace simeck
