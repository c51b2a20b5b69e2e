#pragma once

// One configuration of a scaling study, on the real pipeline and under a throwaway key.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jobs/job.hpp"
#include "trees/selection.hpp"

namespace simeck {

/// What is encrypted, and how.
struct Task {
    const Cipher* cipher = ciphers().data();
    KernelChoice kernel;
    /// Plain CTR, as the papers time it: no key for each chunk, and no tag.
    bool bare = false;
    uint64_t chunk_size = default_chunk_size;
    uint64_t bytes = 0;
};

/// One timed run, on rank 0.
struct TrialSample {
    std::vector<RankTiming> ranks;
    /// How much of the input was in the page cache at the start, from 0 to 1.
    std::optional<double> cached_share;

    /// Rank 0 starts the pipeline, and is the last to leave it.
    [[nodiscard]] double seconds() const { return ranks.at(0).total_s; }
};

/// Every call is collective over the job's world.
class Trial {
public:
    virtual ~Trial() = default;
    virtual TrialSample run() = 0;
    /// After a run: throws unless another kernel turns the output back into the input.
    virtual void check() = 0;
};

/// Its bytes repeat without end.
class MemorySource : public Source {
public:
    explicit MemorySource(ByteView bytes) : bytes_(bytes) {}

    size_t read(uint64_t offset, ByteSpan buffer, unsigned /*thread*/) override {
        for (size_t done = 0; done < buffer.size();) {
            const ByteView rest = bytes_.subspan((offset + done) % bytes_.size());
            const size_t count = std::min(rest.size(), buffer.size() - done);
            std::copy_n(rest.data(), count, &buffer[done]);
            done += count;
        }
        return buffer.size();
    }

    bool lend(Range bytes, const Use& use) override {
        const ByteView rest = bytes_.subspan(bytes.first % bytes_.size());
        if (rest.size() >= bytes.count) use(rest.first(bytes.count));
        return rest.size() >= bytes.count;
    }

private:
    ByteView bytes_;
};

class MemorySink : public Sink {
public:
    explicit MemorySink(ByteSpan bytes) : bytes_(bytes) {}

    ByteSpan room_for(Range bytes) override { return bytes_.subspan(bytes.first, bytes.count); }

    void write(uint64_t offset, ByteView bytes, unsigned /*thread*/) override {
        if (bytes.data() != &bytes_[offset]) std::ranges::copy(bytes, &bytes_[offset]);
    }

private:
    ByteSpan bytes_;
};

/// A rank's buffers for trials in memory. They are filled once, so no trial pays for page faults.
struct Workspace {
    struct Sizes {
        uint64_t input = 0;
        uint64_t output = 0;
    };
    /// What `rank` needs for `bytes` on `ranks` ranks.
    static Sizes needed(DataPath path, uint64_t bytes, int rank, int ranks);

    explicit Workspace(Sizes sizes);

    Bytes input;
    Bytes output;
};

/// On the shared path each rank encrypts from its own memory, and drops the result. On the root
/// path rank 0 scatters its input and gathers the output.
std::unique_ptr<Trial> memory_trial(const Job& job, const Task& task, DataPath path,
                                    Workspace& workspace);

struct TrialFiles {
    /// A file or a tree, of which the task's first bytes are used.
    std::vector<std::string> inputs;
    /// The name of an output that is never finished: only its work folder appears, for a while.
    std::string scratch;
    Selection selection;
    /// Drop the input from the page cache before each run.
    bool cold = false;
};

std::unique_ptr<Trial> file_trial(const Job& job, const Task& task, DataPath path,
                                  const TrialFiles& files);

/// How much of a file's first `bytes` this host has in its page cache. Unknown for a tree.
std::optional<double> cached_share_of(const std::vector<std::string>& inputs, uint64_t bytes);

}  // namespace simeck
