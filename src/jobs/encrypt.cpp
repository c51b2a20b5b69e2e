#include "jobs/encrypt.hpp"

#include <algorithm>

#include "container/rekey.hpp"
#include "container/writer.hpp"
#include "core/base/text.hpp"
#include "jobs/encrypt_checks.hpp"
#include "jobs/plaintext.hpp"
#include "jobs/resume/checkpoints.hpp"
#include "jobs/resume/finished.hpp"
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
          selection_(job.is_root() && header_.is_tree ? without_own_output(request)
                                                      : request.selection),
          verifies_(request.verify) {}

    Summary run() {
        if (finds_finished(job_, destination_, [&] { return is_output_whole(); })) {
            if (job_.is_root()) renew_recipients();
            return summary_;
        }
        open_plaintext();
        header_.data_bytes = work_.bytes.value_or(0);
        if (job_.is_root()) prepare();
        verifies_ = job_.world.broadcast_value(verifies_);
        seal_data();
        if (!verifies_) plaintext_->require_unchanged();
        if (!destination_.is_stored()) return summary_;

        const ContainerLayout layout = job_.is_root() ? finish() : ContainerLayout();
        if (verifies_) read_back(layout);
        destination_.commit();
        return summary_;
    }

private:
    void open_plaintext() {
        if (request_.from_command) {
            plaintext_.emplace(job_, request_.inputs, /*digests=*/verifies_);
        } else {
            const std::vector<std::string> inputs = job_.share_paths(request_.inputs);
            work_.path = choose_data_path(job_, {inputs, destination_.claim_path()});
            plaintext_.emplace(job_, work_.path, inputs, kind_, selection_);
        }
        if (job_.is_root() && header_.is_tree)
            judge_own_output(request_, *plaintext_->scan(), job_.reporter);
        work_.source = plaintext_->source();
        work_.bytes = plaintext_->size();
        if (work_.bytes) return;
        work_.bytes = read_ahead_.emplace(*work_.source).size();
        work_.source = &*read_ahead_;
        plaintext_->judge_if_empty(request_.output);
        if (request_.from_command && work_.bytes == 0)
            job_.reporter.warn(quote(request_.inputs[0]) + " printed nothing");
    }

    /// A finished output's slot for a public key cannot be tried, so it is written anew.
    void renew_recipients() {
        RekeyRequest renewal{request_.output, request_.keys};
        std::copy_if(request_.keys.begin(), request_.keys.end(), std::back_inserter(renewal.add),
                     std::not_fn(&Credential::can_open));
        if (renewal.add.empty()) return;
        try {
            Reporter silent;
            rekey(renewal, silent, &destination_.pending().claim());
        } catch (const Error& error) {
            // Nothing was written if it is read-only, or locked by a reader.
            if (error.kind() != ErrorKind::usage && error.error_number() != EACCES) throw;
            job_.reporter.warn(std::string("its recipients' slots are taken on trust: ") +
                               error.what());
        }
    }

    bool is_output_whole() {
        SharedContainer container(job_, request_.output, request_.keys, OnDamage::stop);
        if (container.header().cipher != header_.cipher ||
            container.header().chunk_size != header_.chunk_size ||
            (job_.is_root() &&
             !has_exactly_these_holders(container.reader().layout().slots, request_.keys))) {
            throw Error(ErrorKind::usage, "it has another cipher, chunk size or set of keys");
        }
        const Comparison found = verify(job_, container, {request_.inputs, selection_}).comparison;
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
        const auto saved = checkpoints_.load(
            {record, [this] { return plaintext_->first_fingerprint(); }, request_.keys}, file_key_);
        if (saved && !verifies_ && plaintext_->first_fingerprint() != record.fingerprint) {
            job_.reporter.note(
                "the input's file system may hide a change between two runs, so the output will be "
                "verified");
            verifies_ = true;
        }
        if (!saved) file_key_ = random_secret(file_key_bytes);
        // Made anew on resuming, so that the container opens with the keys that were given last.
        record.slots = make_slots(file_key_, request_.keys);
        if (!destination_.is_stored()) return;

        if (saved) {
            Skeleton skeleton = Skeleton::decode(saved->skeleton);
            skeleton.set_slots(record.slots);
            writer_.emplace(destination_.pending(), std::move(skeleton));
            work_.chunks_done = saved->chunks_done;
        } else {
            destination_.start_afresh();
            writer_.emplace(destination_.pending(), header_, record.slots, work_.bytes.has_value());
        }
        record.skeleton = writer_->skeleton().encode();
        checkpoints_.begin(record, file_key_, work_.hooks,
                           [this] { plaintext_->require_file_unchanged(); });
        if (scan != nullptr) writer_->write_index(scan->tree, file_key_, engine_);
    }

    void seal_data() {
        job_.world.broadcast(file_key_);
        const uint64_t offset =
            job_.world.broadcast_value(writer_ ? writer_->ciphertext_offset(Stream::data) : 0);
        const std::unique_ptr<Sink> sink =
            work_.source != nullptr ? destination_.open_sink(work_.bytes, offset) : nullptr;
        work_.chunk_size = header_.chunk_size;
        work_.threads = job_.threads();
        work_.sink = sink.get();
        work_.make_transform = sealing(header_, file_key_, engine_);
        if (writer_) {
            work_.hooks.store_records = [this](uint64_t first,
                                               std::span<const ChunkRecord> records) {
                writer_->store_seals(Stream::data, first, seals_of(records));
            };
        }
        const uint64_t resumed =
            std::min(header_.data_bytes, work_.chunks_done * header_.chunk_size);
        work_.sync = job_.options.sync;
        work_.hooks.note_progress = [this, resumed](uint64_t bytes) {
            job_.reporter.progress("encrypting", resumed + bytes, work_.bytes);
        };
        work_.hooks.note_progress(0);
        const Outcome outcome = run_pipeline(job_.world, work_);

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
        if (verifies_ && job_.options.sync) checkpoints_.save(header_.chunks(Stream::data));
        Results results;
        if (request_.more_results) {
            results = request_.more_results(summary_, destination_.pending().work_path("scratch"));
        }
        if (request_.timing) results.tables.push_back(timing_table(summary_.ranks));
        return writer_->finish(header_, file_key_, results, job_.options.sync);
    }

    /// A tag cannot reveal a wrong keystream, so another kernel decrypts what is on the disk.
    void read_back(const ContainerLayout& layout) {
        job_.on_file_ranks(work_.path, [&](World&) {
            const File output(destination_.data_path(), O_RDONLY);
            finish_writeback(output);
            drop_cached_pages(output);
        });
        SharedContainer container(job_, destination_.data_path(), layout, file_key_,
                                  engine_ ? std::optional(engine_->witness()) : std::nullopt);
        bool right = true;
        if (job_.is_root()) {
            right = has_exactly_these_holders(layout.slots, request_.keys) &&
                    (!header_.is_tree || container.reader().has_index_of(plaintext_->scan()->tree));
        }
        const RangeMap all({0, header_.data_bytes});
        SharedContainer::Reading reading{.stage = "verifying", .path = work_.path, .ranges = all};
        if (CommandSource* command = plaintext_->command()) {
            // A program cannot be asked twice, so a digest stands for what it printed.
            DigestSink sink;
            reading.sink = &sink;
            container.read_data(reading);
            right = right && sink.digest() == command->digest();
        } else {
            Summary unused;
            right = !compare_with_source(job_, container, reading, work_.source, unused) && right;
        }
        plaintext_->require_unchanged();
        if (job_.is_root() && (!right || container.damage().any())) {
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
    bool verifies_;
    Secret file_key_;
    std::optional<Plaintext> plaintext_;
    std::optional<ReadAhead> read_ahead_;
    std::optional<ContainerWriter> writer_;
    Work work_;
    Summary summary_;
};

}  // namespace

std::function<Transform()> sealing(const Header& header, ByteView file_key,
                                   const std::optional<Engine>& engine) {
    return [&header, file_key, &engine]() -> Transform {
        const auto sealer = std::make_shared<ChunkSealer>(header, Stream::data, file_key, engine);
        return [sealer](Chunk chunk, Phases& phases) {
            chunk.record.seal = sealer->seal(chunk.number, chunk.bytes(), phases);
        };
    };
}

Summary encrypt(const Job& job, const EncryptRequest& request) {
    const InputKind kind = check_encrypt(job, request);
    if (job.is_root() && job.options.resume && !can_open(request.keys)) {
        throw Error(
            ErrorKind::usage, "--resume must reopen the output, which a public key cannot do",
            "add a temporary job key: 'keygen -o job.key', then encrypt with '-k job.key' as "
            "well, and at the end 'rekey OUTPUT -k job.key --remove ID' with that key's id");
    }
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
