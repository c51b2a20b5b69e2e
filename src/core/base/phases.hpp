#pragma once

#include <chrono>

namespace simeck {

/// Seconds spent on each part of the work.
struct Phases {
    double read_s = 0;
    double cipher_s = 0;
    double mac_s = 0;
    double write_s = 0;
    double mpi_s = 0;
    double sync_s = 0;
    double compress_s = 0;

    void add(const Phases& other, double weight = 1) {
        read_s += weight * other.read_s;
        cipher_s += weight * other.cipher_s;
        mac_s += weight * other.mac_s;
        write_s += weight * other.write_s;
        mpi_s += weight * other.mpi_s;
        sync_s += weight * other.sync_s;
        compress_s += weight * other.compress_s;
    }
};

class Stopwatch {
public:
    [[nodiscard]] double seconds() const {
        return std::chrono::duration<double>(Clock::now() - start_).count();
    }
    /// The seconds since the last lap.
    double lap() {
        const Clock::time_point now = Clock::now();
        const double elapsed = std::chrono::duration<double>(now - start_).count();
        start_ = now;
        return elapsed;
    }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

}  // namespace simeck
