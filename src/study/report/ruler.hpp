#pragma once

#include "core/base/units.hpp"
#include "study/report/canvas.hpp"

namespace simeck {

/// Maps an axis's values onto pixels, and chooses its ticks.
class Ruler {
public:
    Ruler(const Axis& axis, std::vector<double> values, double from, double to)
        : scale_(axis.scale), from_(from), to_(to) {
        values.insert(values.end(), axis.covers.begin(), axis.covers.end());
        std::erase_if(values, [&](double value) { return !shows(value); });
        if (values.empty()) values = {1};
        std::sort(values.begin(), values.end());
        low_ = warp(values.front());
        high_ = warp(values.back());
        if (scale_ == Scale::counts || scale_ == Scale::sizes) {
            tick_at_values(values);
        } else {
            tick_at_steps(axis.step);
        }
    }

    [[nodiscard]] bool shows(double value) const {
        return std::abs(value) < 1e18 && (scale_ == Scale::linear || value > 0);
    }
    [[nodiscard]] double operator()(double value) const {
        return from_ + (warp(value) - low_) / (high_ - low_) * (to_ - from_);
    }

    std::vector<std::pair<double, std::string>> ticks;

private:
    [[nodiscard]] double base() const { return scale_ == Scale::log10 ? 10 : 2; }
    [[nodiscard]] double warp(double value) const {
        return scale_ == Scale::linear ? value : std::log(value) / std::log(base());
    }

    void tick_at_values(const std::vector<double>& values) {
        const double padding = high_ > low_ ? 0.04 * (high_ - low_) : 1;
        low_ -= padding;
        high_ += padding;
        for (const double value : values) {
            std::string label = scale_ == Scale::sizes ? format_size(static_cast<uint64_t>(value))
                                                       : short_number(value);
            const double room = from_ < to_ ? Canvas::width_of(label) + 6 : 16;
            if (ticks.empty() || std::abs((*this)(value)-ticks.back().first) >= room) {
                ticks.emplace_back((*this)(value), std::move(label));
            }
        }
    }

    void tick_at_steps(double step) {
        if (high_ - low_ <= 1e-9 * std::max(1e-9, std::abs(high_))) high_ = low_ + 1;
        const bool axis_step = step > 0 && (high_ - low_) / step <= 20;
        if (!axis_step) {
            const double rough = (high_ - low_) / (scale_ == Scale::log2 ? 11 : 7);
            step = std::pow(10, std::floor(std::log10(rough)));
            step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : rough > step ? 2 : 1;
            if (scale_ != Scale::linear) step = std::ceil(step);
            // A whole step of a speedup's axis would leave too much of it empty.
            const double unit = scale_ == Scale::log2 ? 0.25 : step;
            low_ = std::floor(low_ / unit + 1e-9) * unit;
            high_ = std::max(low_ + unit, std::ceil(high_ / unit - 1e-9) * unit);
        }
        const double padding = axis_step ? 0.02 * (high_ - low_) : 0;
        low_ -= padding;
        high_ += padding;
        const double first = std::ceil(low_ / step - 1e-9);
        for (int i = 0; i <= 20 && (first + i) * step <= high_ + 1e-6 * step; ++i) {
            const double at = (first + i) * step;
            const double value = scale_ == Scale::linear ? at : std::pow(base(), at);
            const std::string label = std::abs(value) >= 1e6 ? fmt::format("{:.4g}M", value / 1e6)
                                                             : fmt::format("{:.6g}", value);
            ticks.emplace_back((*this)(value), label);
        }
    }

    Scale scale_;
    double from_;
    double to_;
    double low_ = 0;
    double high_ = 1;
};

}  // namespace simeck
