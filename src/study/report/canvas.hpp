#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "study/report/chart.hpp"

namespace simeck {

struct LegendEntry {
    std::string name;
    /// SVG for a sample, drawn around the origin.
    std::string sample;
};

/// An SVG document in the making. It uses attributes and no CSS, which every viewer supports.
class Canvas {
public:
    static constexpr double width = 540;
    static constexpr double margin = 16;
    static constexpr std::string_view ink = "#1f2328";
    static constexpr std::string_view faint_ink = "#59636e";

    explicit Canvas(const Heading& heading) : title_(heading.title) {
        text(margin, 26, shortened(heading.title, 60), R"(font-size="15" font-weight="600")");
        for (const std::string& words : wrapped(heading.subtitle, 80)) {
            text(margin, top_ - 2, words, "", faint_ink);
            top_ += 15;
        }
    }

    /// No font is known in advance, so this is an estimate.
    static double width_of(std::string_view text) { return 6.5 * double(text.size()); }

    static std::string shortened(std::string_view text, size_t most) {
        if (text.size() <= most) return std::string(text);
        while (most > 0 && (text[most] & 0xc0) == 0x80) --most;
        return std::string(text.substr(0, most)) + "…";
    }

    /// For labels that say what was measured, and so must not lose their ends.
    static std::vector<std::string> wrapped(std::string_view text, size_t most) {
        std::vector<std::string> lines;
        while (!text.empty()) {
            const size_t cut = text.size() <= most
                                   ? text.size()
                                   : text.find(' ', std::min(text.rfind(' ', most), most));
            lines.push_back(shortened(text.substr(0, cut), most));
            text.remove_prefix(cut < text.size() ? cut + 1 : text.size());
        }
        return lines;
    }

    /// Where the room under the heading starts.
    [[nodiscard]] double top() const { return top_; }

    void add(const std::string& element) { body_ += element + "\n"; }

    void text(double x, double y, std::string_view words, std::string_view attributes = "",
              std::string_view colour = ink) {
        add(fmt::format(R"(<text x="{:.1f}" y="{:.1f}" fill="{}" {}>{}</text>)", x, y, colour,
                        attributes, markup_text(words)));
    }
    void centred(double x, double y, std::string_view words, std::string_view colour = ink) {
        text(x, y, words, R"(text-anchor="middle")", colour);
    }
    void ending_at(double x, double y, std::string_view words, std::string_view colour = ink) {
        text(x, y, words, R"(text-anchor="end")", colour);
    }
    void upright(double x, double y, std::string_view words) {
        text(-y, x, words, R"svg(text-anchor="middle" transform="rotate(-90)")svg");
    }
    void line(double x1, double y1, double x2, double y2, std::string_view colour) {
        add(fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}"/>)", x1, y1, x2, y2,
                        colour));
    }
    void box(double x, double y, double across, double down, std::string_view colour) {
        add(fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)",
                        x, y, across, down, colour));
    }

    /// Puts the legend under `bottom`, and closes the document.
    std::string finish(double bottom, const std::vector<LegendEntry>& legend = {}) {
        double x = width;
        for (const LegendEntry& entry : legend) {
            const std::string& name = entry.name;
            if (x + 26 + width_of(name) > width - margin) {
                x = margin;
                bottom += 18;
            }
            add(fmt::format(R"svg(<g transform="translate({:.1f} {:.1f})">{}</g>)svg", x + 10,
                            bottom - 4, entry.sample));
            bottom -= 15;
            for (const std::string& words : wrapped(name, 74)) text(x + 26, bottom += 15, words);
            x += 38 + width_of(name);
        }
        return fmt::format(
            R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1:.0f}" )"
            R"(viewBox="0 0 {0} {1:.0f}" role="img" font-size="12" )"
            R"(font-family="Helvetica, Arial, 'Liberation Sans', sans-serif"><title>{2}</title>)"
            R"(<rect width="{0}" height="{1:.0f}" rx="6" fill="#fff"/>)"
            "\n{3}</svg>\n",
            width, bottom + 14, markup_text(title_), body_);
    }

private:
    std::string title_;
    std::string body_;
    double top_ = 45;
};

}  // namespace simeck
