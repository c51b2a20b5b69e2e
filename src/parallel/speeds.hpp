#pragma once

#include <algorithm>
#include <vector>

namespace simeck {

/// How fast each rank has lately worked, in any unit of work.
class Speeds {
public:
    explicit Speeds(size_t ranks) : ranks_(ranks) {}

    void note(size_t rank, double work, double seconds) {
        // Work and time are summed apart, so that a long turn counts for more than a short one.
        constexpr double fading = 0.6;
        Effort& effort = ranks_[rank];
        if (work > 0 && seconds > 0)
            effort = {fading * effort.work + work, fading * effort.seconds + seconds};
    }

    /// 0 before any rank has reported.
    [[nodiscard]] double fastest() const {
        double most = 0;
        for (const Effort& effort : ranks_) most = std::max(most, effort.speed());
        return most;
    }

    /// Each rank's speed as a share of the fastest's. One that has not reported gets 1.
    [[nodiscard]] std::vector<double> shares() const {
        const double most = fastest();
        std::vector<double> shares;
        shares.reserve(ranks_.size());
        for (const Effort& effort : ranks_)
            shares.push_back(effort.work > 0 ? effort.speed() / most : 1);
        return shares;
    }

private:
    struct Effort {
        double work = 0;
        double seconds = 0;
        [[nodiscard]] double speed() const { return work > 0 ? work / seconds : 0; }
    };
    std::vector<Effort> ranks_;
};

}  // namespace simeck
