#include "jobs/new_container.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "jobs/team_crew.hpp"
#include "system/page_cache.hpp"

namespace simeck {

NewContainer::NewContainer(const Job& job, const EncryptRequest& request, const EncryptPlan& plan,
                           Input& input, Destination& destination, DataPath path)
    : job_(job),
      request_(request),
      plan_(plan),
      input_(input),
      destination_(destination),
      path_(path),
      header_(plan.header) {
    if (destination.is_stored())
        draft_ = {job.world, [&] {
                      return Draft{*destination.folder().get(), *input.scan().get()};
                  }};
    start_ = input.scan().decide(job.world, [&](const Scan& scan) {
        return destination.is_stored() ? start(*draft_.get()) : Start{input.size(scan)};
    });
    file_key_ = job.world.decide(
        [&] { return file_key_.empty() ? random_secret(file_key_bytes) : file_key_; });
    header_.data_bytes = start_.data_bytes.value_or(0);
}

void NewContainer::describe_input(const Scan& scan, ResumeRecord& record) {
    header_.data_bytes = input_.size(scan).value_or(0);
    header_.index_bytes = scan.tree.size() > 0 ? scan.tree.index_bytes() : 0;
    record.header = header_;
    record.fingerprint = input_.fingerprint(scan);
}

NewContainer::Start NewContainer::start(Draft& draft) {
    WorkFolder& folder = draft.folder;
    if (folder.job_key()) folder.job_key()->require_outside(draft.scan.followed);
    ResumeRecord record{.encrypting = true,
                        .packaging = request_.packaging,
                        .keeping = request_.selection.keeping,
                        .keeps_going = request_.selection.on_failure == OnFailure::leave_out};
    describe_input(draft.scan, record);
    const auto restore = [&](const ResumeRecord& saved, ByteView file_key) {
        input_.restore(draft.scan, saved, {folder.path(), file_key});
        describe_input(draft.scan, record);
    };
    const auto saved = folder.load({record, request_.keys, restore}, file_key_);
    if (!saved) file_key_ = random_secret(file_key_bytes);
    // The slots are made anew on resuming, so that the container opens with the keys that were
    // given last.
    record.slots = make_slots(file_key_, request_.keys);

    Start start{.data_bytes = input_.size(draft.scan), .needs_verifying = request_.verify};
    const ContainerBuilder::Start container{header_, file_key_, record.slots, request_.packaging,
                                            start.data_bytes.has_value()};
    if (saved) {
        start.chunks_done = saved->chunks_done;
        draft.writer = std::make_unique<ContainerBuilder>(folder.output(), container, saved->writer,
                                                          saved->chunks_done);
    } else {
        folder.start_afresh();
        draft.writer = std::make_unique<ContainerBuilder>(folder.output(), container);
    }
    if (saved && draft.scan.may_hide_changes && !std::exchange(start.needs_verifying, true)) {
        job_.reporter.note(
            "the input's file system may hide a change between two runs, "
            "so the output will be verified");
    }
    start.data_address = draft.writer->data_address();
    start.volumes = draft.writer->map().volumes;

    draft.hooks = folder.begin(record, file_key_, [this, &draft](ResumeRecord& next) {
        next.writer = draft.writer->checkpoint();
        input_.save(draft.scan, next, {draft.folder.path(), file_key_});
    });
    draft.hooks.store_records =
        std::bind_front(&ContainerBuilder::store_records, draft.writer.get());
    draft.hooks.note_idle = std::bind_front(&ContainerBuilder::store_holes, draft.writer.get());
    return start;
}

Summary NewContainer::write_data() {
    Work work{.chunk_size = header_.chunk_size,
              .bytes = start_.data_bytes,
              .chunks_done = start_.chunks_done,
              .path = path_,
              .threads = job_.threads(),
              .source = input_.source()};
    work.make_transform = sealing(header_, file_key_, plan_.engine, request_.compression,
                                  request_.packaging.is_signed);
    work.sync = job_.options.sync;
    work.skips_holes = header_.is_compressed;
    if (header_.is_compressed && destination_.is_stored()) work.pack_from = start_.data_address;
    std::unique_ptr<Sink> sink;
    if (work.source != nullptr) {
        if (work.skips_holes) work.source->look_for_holes();
        sink = destination_.open_chunk_sink(work.bytes, {start_.volumes.exists(), start_.volumes},
                                            work.pack_from ? 0 : start_.data_address);
        work.sink = sink.get();
    }
    draft_.visit([&](const Draft& draft) { work.hooks = draft.hooks; });
    if (work.skips_holes && work.bytes) {
        work.hooks.count_idle = [&work](Range chunks) {
            const Range bytes = work.byte_range(chunks);
            const uint64_t hole = work.source->hole_length(bytes);
            return hole == bytes.count ? chunks.count : hole / work.chunk_size;
        };
    }
    input_.watch(work);
    const uint64_t resumed = std::min(header_.data_bytes, work.chunks_done * header_.chunk_size);
    work.hooks.note_progress = [&](uint64_t bytes) {
        job_.reporter.progress("encrypting", resumed + bytes, work.bytes);
    };

    const Outcome outcome = run_pipeline(job_.world, work);
    header_.data_bytes = work.bytes.value_or(outcome.bytes);
    // A stop while the container is read back, signed or given parity should not undo the writing.
    // And only the record lets a job key compare the output, should the job be killed just after
    // that gets its name.
    if (job_.options.sync &&
        (needs_verifying() || request_.packaging.has_parity() || request_.packaging.is_signed ||
         plan_.resuming == Resuming::with_job_key))
        draft_.visit([&](Draft& draft) { draft.folder.save(header_.chunks(Stream::data)); });

    Summary summary{.bytes = header_.data_bytes,
                    .resumed_bytes = resumed,
                    .path = path_,
                    .ranks = outcome.ranks};
    summary.name_kernel(*header_.cipher, plan_.engine, header_.chunk_size);
    return summary;
}

void NewContainer::write_structure() {
    if (!destination_.is_stored()) return;
    std::optional<ContainerBuilder::Rest> rest;
    draft_.visit([&](Draft& draft) {
        const Tree* index = draft.scan.tree.size() > 0 ? &draft.scan.tree : nullptr;
        header_.index_bytes = index != nullptr ? index->index_bytes() : 0;
        rest = {header_, plan_.engine, index, draft.tables};
        if (draft.hooks.checkpoint)
            rest->save = std::bind_front(draft.hooks.checkpoint, header_.chunks(Stream::data));
        rest->save_every_s = draft.hooks.checkpoint_every_s;
        rest->signer = request_.signer ? &*request_.signer : nullptr;
        rest->has_same_holders = [this](const SlotTable& slots) {
            return has_exactly_these_holders(slots, request_.keys);
        };
    });
    const FinishSettings settings{destination_.data_path(), destination_.claim_path(),
                                  job_.caching(header_.data_bytes), job_.options.sync,
                                  &job_.reporter};
    job_.on_file_ranks(path_, [&](Team team) {
        TeamCrew crew(team);
        Draft* draft = draft_.get();
        if (draft == nullptr) {
            finish_container(crew, settings, nullptr, nullptr);
        } else {
            draft->layout = finish_container(crew, settings, draft->writer.get(), &rest.value());
        }
    });
}

void NewContainer::describe(Summary& summary) const {
    draft_.visit([&](const Draft& draft) { summary.describe_container(draft.layout); });
}

void NewContainer::finish(const Summary& summary) {
    draft_.visit([&](Draft& draft) {
        if (request_.more_results)
            draft.tables =
                request_.more_results(summary, draft.folder.output().work_path("scratch"));
        if (request_.timing) draft.tables.tables.push_back(timing_table(summary.ranks));
    });
    write_structure();
}

/// The container is read from the storage, and with another kernel, since a tag cannot reveal a
/// wrong keystream.
SharedContainer NewContainer::reopen() {
    job_.on_file_ranks(path_, [&](Team) {
        const StoredFiles files(destination_.data_path(), {start_.volumes.exists()});
        const File& output = files.main_file();
        finish_writeback(output);
        drop_cached_pages(output);
    });
    return {job_,
            destination_.data_path(),
            draft_.get() != nullptr ? draft_.get()->layout : ContainerLayout(),
            file_key_,
            plan_.engine ? std::optional(plan_.engine->witness()) : std::nullopt,
            own_signature(request_)};
}

void NewContainer::verify() {
    const auto omissions = [this] {
        return draft_.decide(job_.world,
                             [](const Draft& draft) { return draft.scan.tree.left_out_count(); });
    };
    const uint64_t omitted_before = omissions();
    SharedContainer data = reopen();
    const std::optional<std::string> mismatch = input_.find_mismatch(data);
    if (omissions() != omitted_before) write_structure();

    SharedContainer structure = reopen();
    structure.check_structure(path_);
    const bool has_taken_detours = data.has_taken_detours();
    draft_.visit([&](const Draft& draft) {
        const bool is_intact = !data.damage().any() && !has_taken_detours &&
                               !structure.damage().any() &&
                               structure.store().has_index_of(draft.scan.tree) &&
                               has_exactly_these_holders(draft.layout.slots, request_.keys);
        if (is_intact && !mismatch) return;
        throw Error(ErrorKind::damaged,
                    quote(request_.output) + " did not read back as the input" +
                        (is_intact ? ", at " + *mismatch : "") + ", and was not kept",
                    std::string(is_intact ? "stop whatever writes there; if nothing does, " : "") +
                        "check the disk, and run 'simeck-mpi selftest' on every node");
    });
}

SignatureCheck own_signature(const EncryptRequest& request) {
    if (!request.signer) return {};
    return [&request](const std::string& message, const std::string& signature) {
        if (request.signer->has_signed(message, signature)) return;
        throw Error(ErrorKind::damaged, quote(request.output) + " is not signed by that key");
    };
}

std::function<Transform()> sealing(const Header& header, ByteView file_key,
                                   const std::optional<Engine>& engine, int level, bool hashes) {
    return [&header, file_key, &engine, level, hashes]() -> Transform {
        const auto codec =
            std::make_shared<ChunkCodec>(header, Stream::data, file_key, engine, level);
        if (hashes) codec->start_hashing();
        return [codec](Chunk chunk, Phases& phases) {
            codec->encode(chunk.number, chunk.bytes, chunk.record, phases);
        };
    };
}

}  // namespace simeck
