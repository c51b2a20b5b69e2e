#pragma once

#include <memory>

#include "parallel/world.hpp"

namespace simeck {

/// State that rank 0 has, and that the other ranks lack.
template <class State>
class OnRoot {
public:
    /// No rank has it yet.
    OnRoot() = default;
    /// Only rank 0 calls `make`, which gives the state.
    template <class Make>
    OnRoot(const World& world, Make make) : state_(world.is_root() ? new State(make()) : nullptr) {}

    /// Runs `step` with the state on rank 0, and does nothing on the others.
    template <class Step>
    void visit(Step step) const {
        if (state_) step(*state_);
    }
    /// The same, and gives every rank its result. Collective.
    template <class Decision>
    auto decide(World& world, Decision decision) const {
        return world.decide([&]() -> decltype(auto) { return decision(*state_); });
    }
    /// Null on the other ranks.
    [[nodiscard]] State* get() const { return state_.get(); }

private:
    std::unique_ptr<State> state_;
};

}  // namespace simeck
