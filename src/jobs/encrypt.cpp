#include "jobs/encrypt.hpp"

#include <unistd.h>

#include <algorithm>

#include "container/rekey.hpp"
#include "container/writer.hpp"
#include "core/base/text.hpp"
#include "jobs/encrypt_plan.hpp"
#include "jobs/plaintext.hpp"
#include "jobs/resume/work_folder.hpp"
#include "jobs/resume/finished.hpp"
#include "jobs/resume/saved_scan.hpp"
#include "jobs/inputs/read_ahead.hpp"
#include "jobs/verify.hpp"
#include "system/page_cache.hpp"

namespace simeck {
namespace {

Header header_for(const EncryptRequest& request, InputKind kind) {
    return {.cipher = request.cipher,
            .chunk_size = request.chunk_size,
            .is_tree = request.stored != nullptr ? request.stored->container.header().is_tree
                                                 : kind == InputKind::directory,
            .version = newest_container_version,
            .is_compressed = request.compression > 0};
}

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
          header_(header_for(request, kind)),
          selection_(job.is_root() && kind == InputKind::directory ? without_own_output(request)
                                                                   : request.selection),
          verifies_(request.verify) {}

    Summary run() {
        if (request_.stored != nullptr) open_plaintext();
        if (finds_finished(job_, destination_, [&] { return is_output_whole(); })) {
            if (job_.is_root()) renew_recipients();
            return described_summary();
        }
        plaintext_ ? plaintext_->open_stored() : open_plaintext();
        if (job_.is_root()) prepare();
        if (plaintext_->omissions() != nullptr) {
            plaintext_->share_size();
            work_.bytes = plaintext_->size();
        }
        header_.data_bytes = work_.bytes.value_or(0);
        verifies_ = job_.world.broadcast_value(verifies_);
        seal_data();

        // Reading back takes as long as writing, and a stop during it should not undo the writing.
        if (job_.is_root() && verifies_ && job_.options.sync)
            checkpoints_.save(header_.chunks(Stream::data));
        if (plaintext_->omissions() != nullptr) {
            plaintext_->settle_omissions();
        } else if (!verifies_) {
            plaintext_->require_unchanged();
        }
        if (destination_.is_stored()) {
            if (job_.is_root()) collect_tables();
            finish();
            if (verifies_) read_back();
            destination_.commit();
        }
        return described_summary();
    }

private:
    void open_plaintext() {
        if (request_.from_command) {
            plaintext_.emplace(job_, request_.inputs, /*digests=*/verifies_);
        } else {
            const std::vector<std::string> inputs = job_.share_paths(request_.inputs);
            // Compressed runs are padded to 4 KiB, and some machines have larger pages.
            const bool shares_pages = header_.is_compressed && sysconf(_SC_PAGESIZE) > 4096;
            work_.path = choose_data_path(job_, {inputs, destination_.claim_path(), shares_pages});
            if (request_.stored != nullptr) {
                plaintext_.emplace(job_, work_.path, *request_.stored);
            } else {
                plaintext_.emplace(job_, work_.path, inputs, kind_, selection_);
            }
        }
        if (job_.is_root() && kind_ != InputKind::pipe)
            judge_scan(request_, plaintext_->scan(), job_.reporter);
        work_.source = plaintext_->source();
        work_.bytes = plaintext_->size();
        if (work_.source != nullptr && header_.is_compressed) work_.source->look_for_holes();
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
        SharedContainer container(job_, request_.output, request_.keys, OnDamage::stop,
                                  request_.verify ? ReadFrom::storage : ReadFrom::cache);
        const Header& found = container.header();
        if (found.cipher != header_.cipher || found.chunk_size != header_.chunk_size ||
            (job_.is_root() &&
             !has_exactly_these_holders(container.reader().layout().slots, request_.keys))) {
            throw Error(ErrorKind::usage, "it has another cipher, chunk size or set of keys");
        }
        const Error other_format(ErrorKind::usage, "it has another version, compression or index");
        if (found.version != header_.version || found.is_compressed != header_.is_compressed)
            throw Error(other_format);

        bool is_whole = false;
        if (request_.stored != nullptr) {
            if (found.data_bytes != work_.bytes || (job_.is_root() && !has_our_index(container)))
                throw Error(other_format);
            is_whole = !plaintext_->find_mismatch(container, summary_);
            if (job_.is_root()) container.check_both_copies();
            is_whole = is_whole && !container.damage().any();
        } else {
            const Findings findings = verify(job_, container,
                                             {.against = request_.inputs,
                                              .selection = selection_,
                                              .guards_deletion = request_.verify});
            if (job_.is_root() && findings.keeping != selection_.keeping) throw Error(other_format);
            const Comparison& comparison = findings.comparison;
            summary_ = comparison.summary;
            // --force asks for another try at what was left out.
            const bool may_lack_paths = selection_.keeps_going && !job_.options.force;
            is_whole =
                comparison.retimed == 0 && !findings.damage.any() &&
                (may_lack_paths || summary_.left_out.empty()) &&
                std::all_of(comparison.differences.begin(), comparison.differences.end(),
                            [](const Difference& each) { return each.detail == was_left_out; });
        }
        summary_.resumed_bytes = summary_.bytes;
        summary_.was_finished = true;
        return is_whole;
    }

    [[nodiscard]] bool has_our_index(const SharedContainer& container) const {
        const Tree* index = plaintext_->index();
        return index != nullptr ? container.reader().has_index_of(*index)
                                : !container.header().has_index();
    }

    void describe_input(ResumeRecord& record) {
        const Tree* index = plaintext_->index();
        header_.data_bytes = plaintext_->size().value_or(work_.bytes.value_or(0));
        header_.index_bytes = index != nullptr ? index->index_bytes() : 0;
        record.header = header_;
        record.fingerprint = plaintext_->fingerprint();
    }

    std::optional<ResumeRecord> load_checkpoint(ResumeRecord& record) {
        ResumingJob job{record, request_.keys};
        if (plaintext_->omissions() != nullptr) {
            job.reconcile = [&](const ResumeRecord& saved, ByteView file_key) {
                plaintext_->go_back_to(load_scan(work_folder(), saved.header, file_key));
                describe_input(record);
            };
        }
        auto saved = checkpoints_.load(job, file_key_);
        if (saved && plaintext_->omissions() != nullptr)
            plaintext_->omissions()->add_encoded(saved->omissions, *plaintext_->index());
        if (saved && !verifies_ && plaintext_->may_hide_changes()) {
            job_.reporter.note(
                "the input's file system may hide a change between two runs, so the output will be "
                "verified");
            verifies_ = true;
        }
        return saved;
    }

    /// On rank 0: makes or reopens the container.
    void prepare() {
        ResumeRecord record{.encrypting = true,
                            .keeping = selection_.keeping,
                            .keeps_going = selection_.keeps_going};
        describe_input(record);
        const auto saved = load_checkpoint(record);
        if (!saved) file_key_ = random_secret(file_key_bytes);
        // Made anew on resuming, so that the container opens with the keys that were given last.
        record.slots = make_slots(file_key_, request_.keys);
        if (!destination_.is_stored()) return;

        if (saved) {
            Skeleton skeleton = Skeleton::decode(saved->skeleton);
            skeleton.set_slots(record.slots);
            work_.chunks_done = saved->chunks_done;
            writer_ = ContainerWriter::resume(destination_.pending(), std::move(skeleton),
                                              saved->chunks_done);
        } else {
            destination_.start_afresh();
            writer_ = ContainerWriter::start(destination_.pending(), header_, record.slots,
                                             work_.bytes.has_value());
        }
        record.skeleton = writer_->skeleton().encode();
        checkpoints_.begin(record, file_key_, work_.hooks,
                           [this, has_scan = saved.has_value()](ResumeRecord& next) mutable {
                               plaintext_->require_file_unchanged();
                               writer_->sync_records();
                               if (plaintext_->omissions() == nullptr) return;
                               if (!std::exchange(has_scan, true))
                                   save_scan(work_folder(), *plaintext_->index(), next.header,
                                             file_key_);
                               next.omissions = plaintext_->omissions()->encode();
                           });
    }

    [[nodiscard]] std::string work_folder() const {
        return destination_.pending().claim().folder();
    }

    void seal_data() {
        job_.world.broadcast(file_key_);
        const uint64_t offset = job_.world.broadcast_value(writer_ ? writer_->data_offset() : 0);
        const bool packs = header_.is_compressed && destination_.is_stored();
        const std::unique_ptr<Sink> sink =
            work_.source != nullptr ? destination_.open_sink(work_.bytes, packs ? 0 : offset)
                                    : nullptr;
        work_.chunk_size = header_.chunk_size;
        work_.threads = job_.threads();
        work_.sink = sink.get();
        work_.make_transform = sealing(header_, file_key_, engine_, request_.compression);
        work_.skips_holes = header_.is_compressed;
        if (packs) work_.pack_from = offset;
        plaintext_->report_failures(work_);
        if (writer_)
            work_.hooks.store_records =
                std::bind_front(&ContainerWriter::store_records, writer_.get());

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
        summary_.skipped = plaintext_->scan().skipped;
    }

    void collect_tables() {
        if (request_.more_results)
            tables_ = request_.more_results(summary_, destination_.pending().work_path("scratch"));
        if (request_.timing) tables_.tables.push_back(timing_table(summary_.ranks));
    }

    void finish() {
        if (!job_.is_root()) return;
        const Tree* index = plaintext_->index();
        header_.index_bytes = index != nullptr ? index->index_bytes() : 0;
        layout_ = writer_->finish({header_, file_key_, engine_, index, tables_, job_.options.sync});
    }

    /// From the disk, and with another kernel, since a tag cannot reveal a wrong keystream.
    void reopen_output(std::optional<SharedContainer>& container) {
        job_.on_file_ranks(work_.path, [&](World&) {
            const File output(destination_.data_path(), O_RDONLY);
            finish_writeback(output);
            drop_cached_pages(output);
        });
        container.emplace(job_, destination_.data_path(), layout_, file_key_,
                          engine_ ? std::optional(engine_->witness()) : std::nullopt);
    }

    void read_back() {
        const auto index_digest = [this] {
            return job_.is_root() && plaintext_->omissions() != nullptr
                       ? tree_fingerprint(*plaintext_->index())
                       : Digest();
        };
        const Digest written = index_digest();
        std::optional<SharedContainer> container;
        reopen_output(container);
        Summary unused;
        const std::optional<std::string> mismatch = plaintext_->find_mismatch(*container, unused);
        const bool has_damaged_data = container->damage().any();
        if (job_.world.broadcast_value(index_digest() != written)) {
            finish();
            reopen_output(container);
        }
        if (!job_.is_root()) return;
        container->check_both_copies();
        const bool is_intact = !has_damaged_data && !container->damage().any() &&
                               has_our_index(*container) &&
                               has_exactly_these_holders(layout_.slots, request_.keys);
        if (is_intact && !mismatch) return;
        throw Error(ErrorKind::damaged,
                    quote(request_.output) + " did not read back as the input" +
                        (is_intact ? ", at " + *mismatch : "") + ", and was not kept",
                    std::string(is_intact ? "stop whatever writes there; if nothing does, " : "") +
                        "check the disk, and run 'simeck-mpi selftest' on every node");
    }

    Summary described_summary() {
        if (const Tree* tree = plaintext_ && header_.is_tree ? plaintext_->index() : nullptr) {
            summary_.left_out = omissions_in(*tree);
            summary_.entries = tree->size() - 1 - tree->left_out_count();
        }
        summary_.container_version = header_.version;
        summary_.is_compressed = header_.is_compressed;
        if (job_.is_root() && destination_.is_stored())
            summary_.container_bytes = status_of(request_.output).value_or(FileStatus{}).size;
        return summary_;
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
    Work work_;
    Summary summary_;
    // Rank 0 only.
    std::unique_ptr<ContainerWriter> writer_;
    Results tables_;
    ContainerLayout layout_;
};

}  // namespace

std::function<Transform()> sealing(const Header& header, ByteView file_key,
                                   const std::optional<Engine>& engine, int level) {
    return [&header, file_key, &engine, level]() -> Transform {
        return [codec = std::make_shared<ChunkCodec>(header, Stream::data, file_key, engine,
                                                     level)](Chunk chunk, Phases& phases) {
            codec->encode(chunk.number, chunk.room, chunk.record, phases);
        };
    };
}

Summary encrypt(const Job& job, const EncryptRequest& request) {
    const InputKind kind = check_encrypt(job, request);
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
