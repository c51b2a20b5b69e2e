#include "study/scale/trial.hpp"

#include <algorithm>
#include <random>

#include <fmt/core.h>

#include "container/writing/finish.hpp"
#include "jobs/destination.hpp"
#include "jobs/new_container.hpp"
#include "jobs/streams/comparing_sink.hpp"
#include "jobs/streams/container_sources.hpp"
#include "system/page_cache.hpp"

namespace simeck {
namespace {

/// The input in memory repeats, so that any rank can supply any offset. No chunk size divides the
/// period, so a chunk in the wrong place is noticed.
constexpr uint64_t input_period = MiB + 64;

Error wrong_output(uint64_t offset) {
    return {ErrorKind::damaged,
            fmt::format("the output near byte {} does not decrypt to the input", offset),
            "check the memory and the disk, and run 'simeck-mpi selftest' on every node"};
}

/// What all trials share: the key, and the work of encrypting and of checking.
class KeyedTrial : public Trial {
protected:
    KeyedTrial(const Job& job, const Task& task, DataPath path)
        : job_(job),
          path_(path),
          header_{.cipher = task.cipher, .chunk_size = task.chunk_size, .data_bytes = task.bytes},
          bare_(task.bare),
          engine_(container_engine(*task.cipher, task.kernel)),
          key_(job.world.decide([] { return random_secret(file_key_bytes); })) {
        if (engine_) witness_ = engine_->witness();
    }

    [[nodiscard]] Work encryption(Source* source) const {
        return {
            .chunk_size = header_.chunk_size,
            .bytes = header_.data_bytes,
            .path = path_,
            .threads = job_.threads(),
            .source = source,
            .make_transform = bare_ ? bare_ctr(engine_.value()) : sealing(header_, key_, engine_)};
    }

    [[nodiscard]] Work decryption(Source* source) const {
        Work work = encryption(source);
        work.make_transform = bare_ ? bare_ctr(witness_.value()) : opening();
        return work;
    }

    /// Runs `work`, which must give `expected`. That is null on a rank with no source.
    void require_match(World& world, Work work, Source* expected) const {
        std::optional<ComparingSink> sink;
        if (expected != nullptr) work.sink = &sink.emplace(*expected, work.threads);
        const uint64_t bytes = run_pipeline(world, work).bytes;
        if (const auto at = sink ? sink->first_difference() : std::nullopt) throw wrong_output(*at);
        if (world.is_root() && bytes != header_.data_bytes) throw wrong_output(bytes);
    }

    const Job& job_;
    const DataPath path_;
    const Header header_;

private:
    [[nodiscard]] std::function<Transform()> bare_ctr(const Engine& engine) const {
        return [this, &engine]() -> Transform {
            const Cipher& cipher = engine.cipher();
            return [&engine, keys = engine.expand(ByteView(key_).first(cipher.key_bytes)),
                    iv = Bytes(cipher.block_bytes),
                    blocks = divide_up(header_.chunk_size, cipher.block_bytes)](Chunk chunk,
                                                                                Phases& phases) {
                const Stopwatch watch;
                engine.ctr(keys, iv, chunk.number * blocks, chunk.bytes);
                phases.cipher_s += watch.seconds();
                // A table takes no row with an empty seal.
                chunk.record.seal.salt[0] = 1;
            };
        };
    }

    [[nodiscard]] std::function<Transform()> opening() const {
        return [this]() -> Transform {
            return [this, sealer = std::make_shared<ChunkSealer>(
                              header_, Stream::data, key_, witness_)](Chunk chunk, Phases& phases) {
                if (!sealer->open(chunk.number, chunk.record.seal, chunk.bytes, phases))
                    throw wrong_output(chunk.number * header_.chunk_size);
            };
        };
    }

    bool bare_;
    std::optional<Engine> engine_;
    std::optional<Engine> witness_;
    Secret key_;
};

class ComputeTrial : public KeyedTrial {
public:
    ComputeTrial(const Job& job, const Task& task, ByteView input)
        : KeyedTrial(job, task, DataPath::shared), input_(input) {}

    TrialSample run() override { return {run_pipeline(job_.world, encryption(&input_)).ranks}; }

    /// Nothing was kept, so one more run undoes each chunk as soon as it is made.
    void check() override {
        Work work = decryption(&input_);
        work.make_transform = [forward = encryption(&input_).make_transform,
                               backward = work.make_transform]() -> Transform {
            return [there = forward(), back = backward()](Chunk chunk, Phases& phases) {
                there(chunk, phases);
                back({chunk.number, chunk.bytes.out, chunk.record}, phases);
            };
        };
        require_match(job_.world, work, &input_);
    }

private:
    MemorySource input_;
};

class ScatterTrial : public KeyedTrial {
public:
    ScatterTrial(const Job& job, const Task& task, ByteView input, ByteSpan output)
        : KeyedTrial(job, task, DataPath::root),
          input_(input),
          output_(output),
          seals_(job.is_root() ? header_.chunks(Stream::data) : 0) {}

    TrialSample run() override {
        MemorySink sink(output_);
        Work work = encryption(job_.is_root() ? &input_ : nullptr);
        if (job_.is_root()) work.sink = &sink;
        work.hooks.store_records = [this](uint64_t first, std::span<const ChunkRecord> records) {
            for (const ChunkRecord& record : records) seals_[first++] = record.seal;
        };
        return {run_pipeline(job_.world, work).ranks};
    }

    /// On rank 0 alone, so that a fault in the messages cannot undo itself.
    void check() override {
        job_.on_file_ranks(DataPath::root, [this](Team alone) {
            MemorySource output(output_);
            Work work = decryption(&output);
            work.hooks.load_records = [this](uint64_t first, std::span<ChunkRecord> records) {
                for (ChunkRecord& record : records) record.seal = seals_[first++];
            };
            require_match(alone.ranks, work, &input_);
        });
    }

private:
    MemorySource input_;
    ByteSpan output_;
    std::vector<Seal> seals_;
};

class FileTrial : public KeyedTrial {
public:
    FileTrial(const Job& job, const Task& task, DataPath path, const TrialFiles& files)
        : KeyedTrial(job, task, path),
          inputs_(job.share_paths(files.inputs)),
          cold_(files.cold),
          request_{.inputs = files.inputs, .selection = files.selection},
          input_(input_for(job, request_)),
          destination_(job, files.scratch) {
        input_->use_path(path);
        input_->open();
        input_->scan().visit([&](const Scan& scan) {
            if (input_->size(scan) < task.bytes) throw input_changed_error(files.inputs[0]);
        });
    }

    TrialSample run() override {
        Work work = encryption(input_->source());
        const uint64_t ciphertext_at =
            destination_.folder().decide(job_.world, [&](WorkFolder& folder) {
                draft_.reset();
                folder.output().clear();
                // Nothing reads its MAC, so any key will do.
                draft_ = std::make_unique<ContainerBuilder>(
                    folder.output(), ContainerBuilder::Start{header_, Bytes(file_key_bytes)});
                work.hooks.store_records =
                    std::bind_front(&ContainerBuilder::store_records, draft_.get());
                return draft_->data_address();
            });
        const auto sink = work.source != nullptr
                              ? destination_.open_chunk_sink(header_.data_bytes, {}, ciphertext_at)
                              : nullptr;
        work.sink = sink.get();
        work.sync = job_.options.sync;
        const std::optional<double> cached = prepare_cache();
        return {run_pipeline(job_.world, work).ranks, cached};
    }

    void check() override {
        input_->settle();
        const bool touches_files = input_->source() != nullptr;
        // Only a finished container has a table.
        const ContainerLayout layout =
            destination_.folder().decide(job_.world, [&](WorkFolder& folder) {
                return finish_container(folder.output(), *draft_, {header_}, /*sync=*/false);
            });
        const ChunkStore stored(std::make_shared<StoredFiles>(destination_.data_path(), layout.map),
                                layout, {}, {});
        CiphertextSource ciphertext(stored, job_.caching(header_.data_bytes));
        Work work = decryption(touches_files ? &ciphertext : nullptr);
        work.hooks.load_records = [&](uint64_t first, std::span<ChunkRecord> records) {
            std::ranges::copy(stored.find(Stream::data, {first, records.size()}), records.begin());
            if (std::ranges::any_of(records, &ChunkRecord::damaged))
                throw wrong_output(first * header_.chunk_size);
        };
        require_match(job_.world, work, input_->source());
    }

private:
    /// Each host needs only its own part of the input, so the hosts' shares add up.
    std::optional<double> prepare_cache() {
        const std::vector<RankPlace>& places = job_.placement.ranks;
        const auto mine = places.begin() + job_.world.rank();
        const bool speaks_for_host = std::none_of(
            places.begin(), mine, [&](const RankPlace& other) { return other.host == mine->host; });
        std::optional<double> share;
        if (speaks_for_host && input_->source() != nullptr) {
            if (cold_) {
                const File file(inputs_[0], O_RDONLY);
                fsync(file.descriptor());  // pages that are still dirty would stay
                drop_cached_pages(file);
            }
            share = cached_share_of(inputs_, header_.data_bytes);
        }
        double sum = 0;
        for (const double each : job_.world.all_gather(share.value_or(0))) sum += each;
        return share ? std::optional(std::min(sum, 1.0)) : std::nullopt;
    }

    std::vector<std::string> inputs_;
    bool cold_;
    EncryptRequest request_;
    std::unique_ptr<Input> input_;
    Destination destination_;
    std::unique_ptr<ContainerBuilder> draft_;  // rank 0 only
};

}  // namespace

Workspace::Sizes Workspace::needed(DataPath path, uint64_t bytes, int rank, int ranks) {
    const int holders = path == DataPath::root ? 1 : ranks;
    if (rank >= holders) return {};
    return {round_up(divide_up(bytes, holders), input_period), path == DataPath::root ? bytes : 0};
}

Workspace::Workspace(Sizes sizes) : input(sizes.input), output(sizes.output) {
    if (input.empty()) return;
    std::minstd_rand random;
    std::generate_n(input.begin(), input_period, [&] { return random() >> 8; });
    for (uint64_t at = input_period; at < input.size(); at += input_period) {
        std::copy_n(input.data(), input_period, &input[at]);
    }
}

std::unique_ptr<Trial> memory_trial(const Job& job, const Task& task, DataPath path,
                                    Workspace& workspace) {
    const Workspace::Sizes sizes =
        Workspace::needed(path, task.bytes, job.world.rank(), job.world.size());
    const ByteView input = ByteView(workspace.input).first(sizes.input);
    if (path == DataPath::shared) return std::make_unique<ComputeTrial>(job, task, input);
    return std::make_unique<ScatterTrial>(job, task, input,
                                          ByteSpan(workspace.output).first(sizes.output));
}

std::unique_ptr<Trial> file_trial(const Job& job, const Task& task, DataPath path,
                                  const TrialFiles& files) {
    return std::make_unique<FileTrial>(job, task, path, files);
}

std::optional<double> cached_share_of(const std::vector<std::string>& inputs, uint64_t bytes) {
    if (inputs.size() > 1 || !status_of(inputs[0]).value_or(FileStatus{}).is_file()) return {};
    return cached_share(File(inputs[0], O_RDONLY), bytes);
}

}  // namespace simeck
