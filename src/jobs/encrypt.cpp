#include "jobs/encrypt.hpp"

#include <algorithm>

#include "container/writer.hpp"
#include "core/base/text.hpp"
#include "jobs/plaintext.hpp"
#include "jobs/resume/checkpoints.hpp"
#include "jobs/streams/read_ahead.hpp"
#include "jobs/verify.hpp"
#include "system/page_cache.hpp"

namespace simeck {
namespace {

class Encryption {
public:
    Encryption(const Job& job, const EncryptRequest& request, InputKind kind,
               Destination& destination, Checkpoints& checkpoints)
        : job_(job),
          request_(request),
          kind_(kind),
          destination_(destination),
          checkpoints_(checkpoints),
          engine_(container_engine(*request.cipher, job.options.kernel)),
          header_{request.cipher, request.chunk_size, kind == InputKind::directory},
          selection_(request.selection) {}

    Summary run() {
        if (job_.is_root() && header_.is_tree && destination_.is_stored()) omit_own_output();
        if (checkpoints_.finds_finished([&] { return is_output_whole(); })) return summary_;

        const std::string input = job_.share_path(request_.input);
        work_.path = choose_data_path(job_, {{input}, destination_.claim_path()});
        plaintext_.emplace(job_, work_.path, input, kind_, selection_);
        work_.source = plaintext_->source();
        work_.bytes = plaintext_->size();
        if (!work_.bytes) {
            work_.bytes = read_ahead_.emplace(*work_.source).size();
            work_.source = &*read_ahead_;
        }
        header_.data_bytes = work_.bytes.value_or(0);
        if (job_.is_root()) prepare();
        seal_data();
        if (!request_.verify) plaintext_->require_unchanged();
        if (!destination_.is_stored()) return summary_;

        const ContainerLayout layout = job_.is_root() ? finish() : ContainerLayout();
        if (request_.verify) read_back(layout);
        destination_.commit();
        return summary_;
    }

private:
    void omit_own_output() {
        const PendingOutput& output = destination_.pending();
        selection_.omit(request_.input, output.claim().folder());
        if (!selection_.omit(request_.input, output.final_path())) return;
        try {
            if (output.is_taken()) read_layout(File(output.final_path(), O_RDONLY | O_NONBLOCK));
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::damaged) throw;
            throw Error(ErrorKind::usage,
                        "the output " + quote(request_.output) + " is one of the input's files",
                        "choose another name with -o; --force never allows this");
        }
        job_.reporter.note("the output lies inside the input, and is left out of it");
    }

    bool is_output_whole() {
        ContainerStreams container(job_, request_.output, request_.keys, OnDamage::stop);
        if (container.header().cipher != header_.cipher ||
            container.header().chunk_size != header_.chunk_size ||
            !has_exactly_these_holders(container.layout().slots, request_.keys)) {
            throw Error(ErrorKind::usage, "it has another cipher, chunk size or set of keys");
        }
        const Comparison found = verify(job_, container, request_.input, selection_).comparison;
        summary_ = found.summary;
        summary_.resumed_bytes = summary_.bytes;
        summary_.was_finished = true;
        return found.differences.empty() && found.retimed == 0;
    }

    /// On rank 0: makes or reopens the container, and writes a tree's index.
    void prepare() {
        const Scan* scan = plaintext_->scan();
        if (scan != nullptr) header_.index_bytes = scan->tree.index_bytes();
        ResumeRecord record{
            .encrypting = true, .header = header_, .fingerprint = plaintext_->fingerprint()};
        const auto saved = checkpoints_.load(record, file_key_, request_.keys);
        if (!saved) file_key_ = random_secret(file_key_bytes);
        // Made anew on resuming, so that the container opens with the keys that were given last.
        record.slots = make_slots(file_key_, request_.keys);
        if (!destination_.is_stored()) return;

        if (saved) {
            Skeleton skeleton = Skeleton::decode(saved->skeleton);
            skeleton.set_slots(record.slots);
            draft_.emplace(destination_.pending(), std::move(skeleton));
            work_.chunks_done = saved->chunks_done;
        } else {
            destination_.start_afresh();
            draft_.emplace(destination_.pending(), header_, record.slots, work_.bytes.has_value());
        }
        record.skeleton = draft_->skeleton().encode();
        checkpoints_.begin(record, file_key_, work_.hooks,
                           [this] { plaintext_->require_file_unchanged(); });
        if (scan == nullptr) return;

        IndexSource source(scan->tree);
        World alone;
        seal(alone, Stream::index, {.bytes = header_.index_bytes, .source = &source});
    }

    Outcome seal(World& world, Stream stream, Work work) {
        const uint64_t offset =
            world.broadcast_value(draft_ ? draft_->ciphertext_offset(stream) : 0);
        const std::unique_ptr<Sink> sink =
            work.source != nullptr ? destination_.open_sink(offset) : nullptr;
        work.chunk_size = header_.chunk_size;
        work.threads = job_.threads();
        work.sink = sink.get();
        work.make_transform = sealing(header_, stream, file_key_, engine_);
        if (draft_) {
            work.hooks.store_seals = [&](uint64_t first, std::span<const Seal> seals) {
                draft_->store_seals(stream, first, seals);
            };
        }
        return run_pipeline(world, work);
    }

    void seal_data() {
        job_.world.broadcast(file_key_);
        const uint64_t resumed =
            std::min(header_.data_bytes, work_.chunks_done * header_.chunk_size);
        work_.sync = job_.options.sync;
        work_.hooks.note_progress = [this, resumed](uint64_t bytes) {
            job_.reporter.progress("encrypting", resumed + bytes, work_.bytes);
        };
        work_.hooks.note_progress(0);
        const Outcome outcome = seal(job_.world, Stream::data, work_);

        if (!work_.bytes) header_.data_bytes = outcome.bytes;
        summary_ = {.bytes = header_.data_bytes,
                    .resumed_bytes = resumed,
                    .path = work_.path,
                    .ranks = outcome.ranks};
        summary_.name_kernel(*header_.cipher, engine_, header_.chunk_size);
        if (const Scan* scan = plaintext_->scan()) {
            summary_.entries = scan->tree.size() - 1;
            summary_.skipped = scan->skipped;
        }
    }

    ContainerLayout finish() {
        // Reading back takes as long as writing, and a stop during it should not undo the writing.
        if (request_.verify && job_.options.sync) checkpoints_.save(header_.chunks(Stream::data));
        Results results;
        if (request_.more_results) {
            results = request_.more_results(summary_, destination_.pending().work_path("scratch"));
        }
        if (request_.timing) results.tables.push_back(timing_table(summary_.ranks));
        return draft_->finish(header_, file_key_, results, job_.options.sync);
    }

    /// A tag cannot reveal a wrong keystream, so another kernel decrypts what is on the disk.
    void read_back(const ContainerLayout& roots_layout) {
        WireWriter message;
        put(message, roots_layout);
        job_.world.broadcast(message.bytes);
        WireReader wire(message.bytes);
        const ContainerLayout layout = take_layout(wire);
        if (job_.options.sync) {
            job_.on_file_ranks(work_.path, [&](World&) {
                drop_cached_pages(File(destination_.data_path(), O_RDONLY));
            });
        }
        ContainerStreams container(job_, destination_.data_path(), layout, file_key_,
                                   engine_ ? std::optional(engine_->witness()) : std::nullopt);
        bool right = true;
        if (job_.is_root()) {
            right = has_exactly_these_holders(layout.slots, request_.keys) &&
                    (!header_.is_tree || container.has_index_of(plaintext_->scan()->tree));
        }
        const RangeMap all({0, header_.data_bytes});
        Summary unused;
        const auto difference = compare_with_source(
            job_, container, {.stage = "verifying", .path = work_.path, .ranges = all},
            work_.source, unused);
        plaintext_->require_unchanged();
        if (job_.is_root() && (!right || difference || container.damage().any())) {
            throw Error(
                ErrorKind::damaged,
                quote(request_.output) + " did not read back as the input, and was not kept",
                "check the disk, and run 'simeck-mpi selftest' on every node");
        }
    }

    const Job& job_;
    const EncryptRequest& request_;
    InputKind kind_;
    Destination& destination_;
    Checkpoints& checkpoints_;
    std::optional<Engine> engine_;
    Header header_;
    Selection selection_;
    Secret file_key_;
    std::optional<Plaintext> plaintext_;
    std::optional<ReadAhead> read_ahead_;
    std::optional<ContainerWriter> draft_;
    Work work_;
    Summary summary_;
};

void check_request(const Job& job, const EncryptRequest& request, InputKind kind) {
    refuse_overwriting(request.output, request.input, "input");
    if (kind == InputKind::pipe && (request.verify || job.options.resume || request.more_results)) {
        throw Error(
            ErrorKind::usage,
            "--verify, --resume and --speedup must read the input twice, and a pipe cannot be",
            "leave the flag out, or give a file or a directory");
    }
    if (kind != InputKind::directory && request.selection.has_rules()) {
        throw Error(ErrorKind::usage, "--exclude and --files-from need a directory as the input",
                    "leave them out, or give the directory");
    }
    if (job.options.resume && !can_open(request.keys)) {
        throw Error(
            ErrorKind::usage, "--resume must reopen the output, which a public key cannot do",
            "add a temporary job key: 'keygen -o job.key', then encrypt with '-k job.key' as "
            "well, and at the end 'rekey OUTPUT -k job.key --remove ID' with that key's id");
    }
}

}  // namespace

std::function<Transform()> sealing(const Header& header, Stream stream, ByteView file_key,
                                   const std::optional<Engine>& engine) {
    return [&header, stream, file_key, &engine]() -> Transform {
        const auto sealer = std::make_shared<ChunkSealer>(header, stream, file_key, engine);
        return [sealer](uint64_t number, ByteSpan chunk, Seal& seal, Phases& phases) {
            seal = sealer->seal(number, chunk, phases);
            return true;
        };
    };
}

Summary encrypt(const Job& job, const EncryptRequest& request) {
    const InputKind kind = classify_input(job, request.input);
    if (job.is_root()) check_request(job, request, kind);
    Destination destination(job, request.output, /*is_tree=*/false);
    if (destination.kind() == Destination::Kind::pipe ||
        (!destination.is_stored() && (request.verify || request.more_results))) {
        throw Error(ErrorKind::usage, "a container cannot be written to " + quote(request.output),
                    "HDF5 needs to seek: give a file name with -o");
    }
    Checkpoints checkpoints(job, destination, kind != InputKind::pipe && can_open(request.keys));
    Summary summary;
    checkpoints.guard(
        [&] { summary = Encryption(job, request, kind, destination, checkpoints).run(); });
    return summary;
}

}  // namespace simeck
