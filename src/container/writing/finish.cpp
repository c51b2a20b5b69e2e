#include "container/writing/finish.hpp"

#include "container/codec.hpp"
#include "container/key_area.hpp"
#include "container/parity/strips.hpp"
#include "container/parts.hpp"
#include "core/base/text.hpp"
#include "system/paths.hpp"

namespace simeck {

/// One member's part in finishing. The steps whose names start with `lead` are the leader's alone.
class Finisher {
public:
    Finisher(Crew& crew, const FinishSettings& settings, ContainerBuilder* builder,
             const ContainerBuilder::Rest* rest)
        : crew_(crew), settings_(settings), builder_(builder), rest_(rest) {}

    ContainerLayout run() {
        plan_ = crew_.decide([&] { return lead_plan(); });
        FileMap map{.is_directory = descriptor_.volumes.exists(), .volumes = descriptor_.volumes};
        files_.emplace(settings_.path, map, O_RDWR | O_CREAT, settings_.caching);
        if (!plan_.has_body) write_body();
        if (descriptor_.parity.exists()) write_parity();
        if (crew_.leads()) lead_anchors();
        if (settings_.sync) files_->sync();
        files_->close();
        crew_.wait();
        return crew_.leads() ? lead_read_back() : ContainerLayout();
    }

private:
    struct Plan {
        Arrangement arrangement;
        /// An earlier run has left the body whole, and the parity of so many rows.
        bool has_body = false;
        uint64_t parity_rows = 0;
        std::vector<uint64_t> pages;
        std::vector<ChunkMove> moves;
        /// The last of the moves is still to be made.
        bool must_move = false;
        bool has_checkpoint = false;
        Bytes blank_structure;

        auto fields() {
            return std::tie(arrangement, has_body, parity_rows, pages, moves, must_move,
                            has_checkpoint, blank_structure);
        }
    };

    Plan lead_plan() {
        ContainerBuilder::State& state = builder_->state_;
        Plan plan{.has_checkpoint =
                      rest_->save && status_of(builder_->output_.work_path("resume")).has_value()};
        if (builder_->packaging_.has_parity()) index_digest_ = digest_of_index();
        if (state.body && state.body->index_digest == index_digest_ && rest_->has_same_holders &&
            rest_->has_same_holders(state.body->slots)) {
            builder_->slots_ = state.body->slots;
            return {{state.body->descriptor}, /*has_body=*/true, state.body->parity_rows};
        }
        if (std::exchange(state.body, {}) && plan.has_checkpoint) rest_->save();
        builder_->cut_after_chunks();
        if (crew_.members() > 1) builder_->spool_.publish();

        plan.pages = builder_->spool_.pages();
        const Header& header = rest_->header;
        const uint64_t rows =
            plan.pages.empty() ? 0
                               : (plan.pages.size() - 1) * rows_per_page +
                                     chunks_of_page(header, Stream::data, plan.pages.back()).count;
        if (builder_->packaging_.is_signed) Signature::require_room(header);
        const PartSizes sizes = builder_->sizes_with(header, rest_->tables, rows * table_row_bytes);
        Range chunks{state.start, builder_->end_ - state.start};
        plan.moves = state.moves;
        if (const uint64_t front = front_bytes(sizes); front > chunks.first) {
            const Range from = chunks.overlap({0, front + header.chunk_size});
            const uint64_t to = round_up(std::max(chunks.end(), front), 4 * KiB);
            plan.moves.push_back({front, to - from.first, from});
            plan.must_move = true;
            chunks = {front, to + from.count - front};
        }
        plan.arrangement = arrange(sizes, chunks);
        plan.blank_structure = state.blank_structure;
        return plan;
    }

    [[nodiscard]] Digest digest_of_index() const {
        Sha256 hash;
        if (rest_->index != nullptr)
            rest_->index->encode_in_pieces(MiB, [&](uint64_t, ByteSpan piece) { hash.add(piece); });
        if (rest_->signer != nullptr) hash.add(rest_->signer->public_key());
        return hash.finish();
    }

    void write_body() {
        if (plan_.must_move) move_chunks();
        const std::vector<PageEntry> pages = write_data_table();
        descriptor_ = crew_.decide([&] {
            lead_other_parts(pages);
            hand_over();
            return descriptor_;
        });
        const std::vector<FileId> volumes = descriptor_.all_volumes();
        const Range mine = crew_.share_of({0, volumes.size()});
        for (const FileId file : std::span(volumes).subspan(mine.first, mine.count)) {
            require_claim();
            write_volume_frame(files_->path_of(file), descriptor_, file, plan_.blank_structure);
            files_->note_written(file);
        }
        if (crew_.leads() && descriptor_.parity.exists())
            builder_->state_.body = {descriptor_, builder_->slots_, index_digest_};
    }

    /// A checkpoint stays valid throughout, because it learns of the copies once they are on disk,
    /// and before their first place is used.
    void move_chunks() {
        constexpr uint64_t step = 4 * MiB;
        const ChunkMove& move = plan_.moves.back();
        crew_.work_on({0, divide_up(move.from.count, step)}, 1, [&](uint64_t item, unsigned) {
            const Range part = move.from.overlap({move.from.first + item * step, step});
            Bytes bytes(part.count);
            read_whole(*files_, part.first, bytes);
            write(part.first + move.distance, bytes);
        });
        if (plan_.has_checkpoint) {
            files_->note_written({});
            files_->sync();
        }
        hand_over();
        crew_.wait();
        crew_.decide([&] {
            const Range chunks = descriptor_.first(SectionKind::chunks).addresses;
            ContainerBuilder::State& state = builder_->state_;
            state.moves = plan_.moves;
            state.start = chunks.first;
            state.end = builder_->end_ = chunks.end();
            builder_->has_used_front_ = true;
            if (plan_.has_checkpoint) rest_->save();
            return true;
        });
    }

    /// Gives the leader every page's entry.
    std::vector<PageEntry> write_data_table() {
        const Range mine = crew_.share_of({0, plan_.pages.size()});
        const File spool =
            mine.count == 0
                ? File()
                : File(folder_of(settings_.path) + "/" + std::string(spool_name), O_RDONLY);
        const uint64_t start = descriptor_.first(SectionKind::chunks).addresses.first;
        const SpoolForm form{descriptor_.header, descriptor_.packaging.is_signed};
        std::vector<PageEntry> entries(mine.count);
        std::vector<Digest> hashed_pages(form.has_hashes ? mine.count : 0);
        // A few pages are not worth starting threads for.
        const unsigned threads = mine.count > 16 ? crew_.threads() : 1;
        crew_.work_on({0, plan_.pages.size()}, threads, [&](uint64_t place, unsigned) {
            const Range chunks =
                chunks_of_page(descriptor_.header, Stream::data, plan_.pages[place]);
            Bytes rows;
            Bytes hashes;
            uint64_t number = chunks.first;
            for (ChunkRecord record : form.read(spool, place, chunks)) {
                for (const ChunkMove& move : plan_.moves)
                    record.offset += record.offset < move.limit ? move.distance : 0;
                record.offset = record.size > 0 ? record.offset - start : 0;
                append_row(rows, number++, record);
                if (form.has_hashes)
                    hashes.insert(hashes.end(), record.hash.begin(), record.hash.end());
            }
            write_copies(SectionKind::data_table, rows, place * table_page_bytes);
            entries[place - mine.first] = {plan_.pages[place], sha256(rows)};
            if (!form.has_hashes) return;
            write_copies(SectionKind::chunk_hashes, hashes,
                         hash_bytes_for(place * table_page_bytes));
            hashed_pages[place - mine.first] = sha256(hashes);
        });
        hand_over();
        if (form.has_hashes) signature_.pages = crew_.collect(hashed_pages);
        return crew_.collect(entries);
    }

    std::vector<PageEntry> lead_index() {
        if (rest_->index == nullptr) return {};
        const Header& header = rest_->header;
        ChunkCodec codec(header, Stream::index, builder_->file_key_, rest_->engine);
        if (descriptor_.packaging.is_signed) codec.start_hashing();
        Phases unused;
        Bytes rows;
        std::vector<PageEntry> entries;
        rest_->index->encode_in_pieces(header.chunk_size, [&](uint64_t offset, ByteSpan chunk) {
            const uint64_t number = offset / header.chunk_size;
            ChunkRecord record{.offset = offset};
            codec.encode(number, chunk, record, unused);
            write_copies(SectionKind::index, chunk, offset);
            append_row(rows, number, record);
            if (descriptor_.packaging.is_signed) signature_.index_chunks.push_back(record.hash);
            if (number + 1 < chunks_of_page(header, Stream::index, entries.size()).end()) return;
            write_copies(SectionKind::index_table, rows, entries.size() * table_page_bytes);
            entries.push_back({entries.size(), sha256(std::exchange(rows, {}))});
        });
        return entries;
    }

    /// It fills in what the descriptor still lacks.
    void lead_other_parts(const std::vector<PageEntry>& data_pages) {
        for (const Stream stream : {Stream::data, Stream::index}) {
            const Bytes directory =
                encode_directory(stream == Stream::data ? data_pages : lead_index());
            write_copies(directory_kind(stream), directory);
            descriptor_.header.directories.at(static_cast<size_t>(stream)) = sha256(directory);
        }
        descriptor_.mac = descriptor_.header.mac(builder_->file_key_);
        if (descriptor_.packaging.is_signed) {
            signature_.text = rest_->signer->sign(signature_.message(descriptor_));
            write_summed(SectionKind::signature, signature_.encode());
        }
        if (descriptor_.packaging.has_format_page)
            write_summed(SectionKind::format_page, bytes_of(format_page()));
        if (descriptor_.volumes.exists()) {
            write_summed(SectionKind::first_keys,
                         KeyArea(builder_->slots_, descriptor_.salt())
                             .image(descriptor_.first(SectionKind::keys).addresses.count));
        }
        const bool has_used_front = std::exchange(builder_->has_used_front_, true);
        for (const Range padding : padding_of(descriptor_)) {
            if (has_used_front && padding.end() <= descriptor_.body_address &&
                !is_all_zeros(read_range(*files_, padding)))
                write(padding.first, Bytes(padding.count));
        }
        builder_->output_.claim().require_held();
        write_summed(SectionKind::structure,
                     write_structure(files_->path_of({}), plan_.blank_structure,
                                     {descriptor_, {}, plan_.arrangement.areas, rest_->tables}));
    }

    void write_parity() {
        hand_over();
        crew_.wait();
        const ParityPlan& plan = descriptor_.parity;
        const auto tell = [&](uint64_t rows) {
            if (settings_.reporter != nullptr)
                settings_.reporter->progress("adding parity", plan.bytes_in(rows), plan.body_bytes);
        };
        tell(plan_.parity_rows);
        Stopwatch since_saved;
        const Patch store = [&](uint64_t address, ByteView cells) {
            require_claim();
            files_->write_bulk(address, cells);
        };
        for_each_strip(
            crew_, descriptor_, plan_.parity_rows,
            [&](Strip& strip, Range rows) { strip.encode(*files_, rows, store); },
            [&](uint64_t rows_done) {
                if (!files_->troubles().empty()) throw input_changed_error(settings_.path);
                const bool stops = crew_.any(stop_requested());
                tell(rows_done);
                if (rows_done == plan.all_rows()) return;
                const bool saves = crew_.decide([&] {
                    return rest_->save && settings_.sync &&
                           (stops || since_saved.seconds() >= rest_->save_every_s);
                });
                if (saves) {
                    save_parity(rows_done);
                    since_saved.lap();
                }
                if (stops) throw stopped_error();
            },
            crew_.decide([&] { return rest_->save && rest_->save_every_s == 0; }));
        hand_over();
        crew_.wait();
    }

    void save_parity(uint64_t rows_done) {
        files_->sync();
        crew_.wait();
        if (!crew_.leads()) return;
        builder_->state_.body.value().parity_rows = rows_done;
        rest_->save();
    }

    /// Writes the keys and the descriptors. Until then the file is no container.
    void lead_anchors() {
        const Range first_keys = descriptor_.first(SectionKind::first_keys).addresses;
        Bytes keys = KeyArea(builder_->slots_, descriptor_.salt())
                         .image(descriptor_.first(SectionKind::keys).addresses.count);
        // With the very same bytes, a set's catalogue can stand in for its spare of the keys.
        if (first_keys.count > 0) read_whole(*files_, first_keys.first, keys);
        builder_->output_.claim().require_held();
        for (const uint64_t address : descriptor_.copies(SectionKind::keys))
            files_->write_at(address, keys);
        for (const uint64_t address : descriptor_.copies(SectionKind::descriptor))
            files_->write_at(address, encode_descriptor(descriptor_, {address}));
    }

    ContainerLayout lead_read_back() {
        const std::string path = files_->path_of({});
        const auto main = std::make_shared<File>(path, O_RDONLY);
        // A sector that cannot be read is a flaw to a reader, and must be an error here.
        Bytes first(descriptor_bytes);
        read_whole(*main, descriptor_.copies(SectionKind::descriptor)[0], first);
        const auto found = decode_descriptor(first, path);
        ContainerLayout layout = layout_of(descriptor_);
        layout.map.is_directory = layout.has_volumes();
        const StoredFiles files(settings_.path, layout.map, O_RDONLY, Caching::usual, main);
        consult_copies({&files}, layout);
        if (found && found->descriptor == descriptor_ && layout.flaws.empty() &&
            layout.warnings.empty() && !layout.is_half_rekeyed &&
            layout.slots == builder_->slots_ && reads_back(path, descriptor_))
            return layout;
        throw Error(ErrorKind::system, quote(path) + " does not read back as it was written",
                    "check the disk or the file server, then run the command again");
    }

    /// A member calls this before others read what it has written, since NFS needs a close between
    /// the two.
    void hand_over() {
        if (crew_.members() > 1) files_->close();
    }

    void require_claim() {
        std::call_once(claim_opened_, [&] { claim_.emplace(settings_.claim_path); });
        claim_->require_still_held();
    }

    void write(uint64_t address, ByteView bytes) {
        throw_if_stopped();
        require_claim();
        files_->write_at(address, bytes);
    }

    void write_copies(SectionKind kind, ByteView bytes, uint64_t position = 0) {
        for (const uint64_t address : descriptor_.copies(kind, position)) write(address, bytes);
    }

    void write_summed(SectionKind kind, ByteView bytes) {
        write_copies(kind, bytes);
        for (StoredSection& section : descriptor_.sections) {
            if (section.kind == kind) section.checksum = checksum_of(bytes);
        }
    }

    Crew& crew_;
    const FinishSettings& settings_;
    ContainerBuilder* builder_;
    const ContainerBuilder::Rest* rest_;
    Plan plan_;
    Descriptor& descriptor_ = plan_.arrangement.descriptor;
    Digest index_digest_{};
    Signature signature_;
    std::optional<StoredFiles> files_;
    std::once_flag claim_opened_;
    std::optional<ClaimShare> claim_;
};

ContainerLayout finish_container(Crew& crew, const FinishSettings& settings,
                                 ContainerBuilder* builder, const ContainerBuilder::Rest* rest) {
    return Finisher(crew, settings, builder, rest).run();
}

ContainerLayout finish_container(const PendingOutput& output, ContainerBuilder& builder,
                                 const ContainerBuilder::Rest& rest, bool sync) {
    Crew alone;
    return finish_container(
        alone, {.path = output.work_path(), .claim_path = output.claim().path(), .sync = sync},
        &builder, &rest);
}

void write_volume_frame(const std::string& path, const Descriptor& descriptor, FileId file,
                        ByteView blank_structure) {
    const uint64_t payload = descriptor.volumes.payload_offset;
    const Bytes structure =
        write_structure(path, blank_structure,
                        {descriptor,
                         file,
                         {{"descriptor", descriptor_bytes},
                          {file.space == Space::data ? "data" : "parity", payload},
                          {"end", descriptor.size_of(file) - descriptor_bytes}}});
    File volume(path, O_RDWR);
    const Range padding{2 * descriptor_bytes, payload - 2 * descriptor_bytes};
    if (!is_all_zeros(read_range(volume, padding)))
        volume.write_at(padding.first, Bytes(padding.count));
    for (const auto& [offset, label] : volume_labels(descriptor, file, structure))
        volume.write_at(offset, label);
    volume.close();
}

}  // namespace simeck
