#include "jobs/raw.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "jobs/destination.hpp"
#include "jobs/sharing.hpp"
#include "parallel/range_map.hpp"

namespace simeck {
namespace {

/// The input with its padding. Every read is of whole blocks, so the padding always fits.
class PaddedSource : public Relay<Source> {
public:
    PaddedSource(Source& inner, std::optional<uint64_t> size, Padding padding, size_t block)
        : Relay(&inner), inner_(inner), size_(size), padding_(padding), block_(block) {}

    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) override {
        if (size_ && offset > *size_) return 0;
        const size_t wanted =
            std::min<uint64_t>(buffer.size(), size_.value_or(UINT64_MAX) - offset);
        const size_t count = inner_.read(offset, buffer.first(wanted), thread);
        if (count == buffer.size()) return count;
        if (is_ordered()) size_ = offset + count;
        const size_t added = block_ - count % block_;
        write_padding(padding_, buffer.subspan(count, added));
        return count + added;
    }

    bool lend(Range bytes, const Use& use) override {
        return !is_ordered() && bytes.end() <= size_ && inner_.lend(bytes, use);
    }

private:
    Source& inner_;
    std::optional<uint64_t> size_;
    Padding padding_;
    size_t block_;
};

size_t checked_padding(const RawRequest& request, ByteView last_block) {
    if (const auto length = padding_length(request.padding, last_block)) return *length;
    throw Error(ErrorKind::damaged, quote(request.input) + " has bad padding",
                "check the key, --cipher and --padding");
}

/// A pipe's last block is known only at its end, so this sink stays one block behind.
class UnpaddingSink : public Relay<Sink> {
public:
    UnpaddingSink(Sink* inner, const RawRequest& request, bool sync)
        : Relay(inner), inner_(inner), request_(request), sync_(sync) {}

    void write(uint64_t /*offset*/, ByteView bytes, unsigned thread) override {
        const size_t block = request_.cipher->block_bytes;
        pass_on(held_, thread);
        pass_on(bytes.first(bytes.size() - block), thread);
        held_.assign(bytes.end() - static_cast<long>(block), bytes.end());
    }
    [[nodiscard]] bool is_ordered() const override { return true; }
    void close() override {
        pass_on(ByteView(held_).first(held_.size() - checked_padding(request_, held_)), 0);
        if (inner_ == nullptr) return;
        inner_->prepare_to_sync();
        if (sync_) inner_->sync();
        inner_->close();
    }

private:
    void pass_on(ByteView bytes, unsigned thread) {
        if (inner_ != nullptr && !bytes.empty()) inner_->write(written_, bytes, thread);
        written_ += bytes.size();
    }

    Sink* inner_;
    const RawRequest& request_;
    bool sync_;
    Secret held_;
    uint64_t written_ = 0;
};

/// Throws if a stream cannot end, or has already gone too far, at this length.
void check_length(const RawRequest& request, uint64_t bytes) {
    const size_t block = request.cipher->block_bytes;
    if (!request.iv.empty() && block < 8 && divide_up(bytes, block) > uint64_t{1} << (8 * block)) {
        throw Error(ErrorKind::usage,
                    fmt::format("{} would repeat a counter: {} has only {} of keystream",
                                quote(request.input), request.cipher->name,
                                format_size(uint64_t{block} << (8 * block))),
                    "use a cipher with a larger block, or 'simeck-mpi encrypt'");
    }
    if (request.iv.empty() && bytes % block != 0) {
        throw Error(
            request.encrypting ? ErrorKind::usage : ErrorKind::damaged,
            fmt::format("{} is not a whole number of {}-byte blocks", quote(request.input), block),
            request.encrypting ? "use --padding pkcs7 or x923"
                               : "check --cipher and --mode, and that the file is whole");
    }
}

class RawJob {
public:
    RawJob(const Job& job, const RawRequest& request)
        : job_(job),
          request_(request),
          engine_(*request.cipher, job.options.kernel),
          block_(request.cipher->block_bytes) {
        keys_ = engine_.expand(job.world.decide([&] { return request.key; }));
        work_.chunk_size = block_ * std::bit_floor(default_chunk_size / block_);
        work_.threads = job.threads();
        work_.sync = job.options.sync;
        work_.make_transform = [this]() -> Transform {
            return [this](Chunk chunk, Phases& phases) {
                const Stopwatch watch;
                transform(chunk.number * work_.chunk_size, chunk.bytes);
                phases.cipher_s += watch.seconds();
            };
        };
    }

    Summary run(Destination& destination) {
        const std::string input = job_.share_path(request_.input);
        work_.path = choose_data_path(job_, {{input}, destination.claim_path()});
        const std::unique_ptr<InputFile> file = open_on_file_ranks(job_, work_.path, input);
        const std::optional<uint64_t> size = job_.world.decide([&] { return file->size(); });
        work_.source = file.get();
        work_.bytes = size;

        const bool pads = request_.padding != Padding::none && request_.encrypting;
        const bool unpads = request_.padding != Padding::none && !request_.encrypting;
        std::optional<PaddedSource> padded;
        if (pads && work_.source != nullptr) {
            work_.source = &padded.emplace(*work_.source, work_.bytes, request_.padding, block_);
        }
        if (pads && work_.bytes) *work_.bytes += block_ - *work_.bytes % block_;
        std::optional<uint64_t> output_bytes = work_.bytes;
        if (work_.bytes) check_length(request_, *work_.bytes);
        if (unpads && work_.bytes) {
            *output_bytes -= job_.world.decide([&] { return peek_at_padding(); });
        }

        destination.folder().visit([&](WorkFolder& folder) {
            folder.start_afresh();
            folder.create_file(output_bytes.value_or(0), request_.encrypting ? 0666 : 0600);
        });
        job_.world.barrier();
        const std::unique_ptr<Sink> sink =
            work_.source != nullptr ? destination.open_sink(output_bytes) : nullptr;
        const RangeMap wanted({0, output_bytes.value_or(INT64_MAX)});
        std::optional<RangeSink> range;
        std::optional<UnpaddingSink> unpadding;
        if (sink) work_.sink = &range.emplace(wanted, *sink);
        if (unpads && !work_.bytes) {
            work_.sink = &unpadding.emplace(sink.get(), request_, work_.sync);
        }

        work_.hooks.note_progress = [&](uint64_t bytes) {
            job_.reporter.progress(request_.encrypting ? "encrypting" : "decrypting", bytes,
                                   work_.bytes);
        };
        const Outcome outcome = run_pipeline(job_.world, work_);
        job_.on_file_ranks(work_.path, [&](Team) {
            file->require_unchanged();
            judge_if_empty(*file, request_.output, job_.reporter);
        });
        Summary summary{
            .bytes = size.value_or(outcome.bytes), .path = work_.path, .ranks = outcome.ranks};
        summary.name_kernel(*request_.cipher, engine_, work_.chunk_size);
        return summary;
    }

private:
    void transform(uint64_t offset, InOut bytes) const {
        check_length(request_, offset + bytes.in.size());
        if (!request_.iv.empty()) {
            engine_.ctr(keys_, request_.iv, offset / block_, bytes);
        } else if (request_.encrypting) {
            engine_.encrypt_blocks(keys_, bytes);
        } else {
            engine_.decrypt_blocks(keys_, bytes);
        }
    }

    [[nodiscard]] size_t peek_at_padding() const {
        Secret last(std::min<uint64_t>(block_, *work_.bytes));
        work_.source->read(*work_.bytes - last.size(), last, 0);
        engine_.decrypt_blocks(keys_, last);
        return checked_padding(request_, last);
    }

    const Job& job_;
    const RawRequest& request_;
    Engine engine_;
    size_t block_;
    RoundKeys keys_;
    Work work_;
};

}  // namespace

Summary run_raw(const Job& job, const RawRequest& request) {
    if (classify_inputs(job, {request.input}) == InputKind::directory) {
        throw Error(ErrorKind::usage, quote(request.input) + " is a directory",
                    "give a file, or use 'simeck-mpi encrypt'");
    }
    if (job.is_root()) refuse_overwriting(request.output, request.input, "input");
    Destination destination(job, request.output);
    Summary summary;
    job.world.together([&] { summary = RawJob(job, request).run(destination); });
    destination.commit();
    return summary;
}

}  // namespace simeck
