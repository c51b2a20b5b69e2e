#include "container/writing/builder.hpp"

#include "container/key_area.hpp"
#include "core/base/text.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

/// How many of the data's bytes have a place that is known beforehand.
uint64_t fixed_bytes(const Header& header) {
    return header.is_compressed ? 0 : header.data_bytes;
}

/// Holes have no rows, so a table may come out far shorter than its chunks would make it. One that
/// outgrows this guess costs a move of as many bytes, which is little beside the data.
uint64_t likely_table_bytes(const ContainerBuilder::Start& start) {
    const uint64_t all = start.header.chunks(Stream::data) * table_row_bytes;
    if (!start.is_length_known) return table_page_bytes;
    return start.header.is_compressed ? std::min(all, MiB) : all;
}

File create_spool(const PendingOutput& output, const Header& header, bool is_signed) {
    if (header.version != newest_container_version)
        throw std::logic_error("only the newest version is written");
    // The scan could not know what leaving an entry out later would add.
    if (header.index_bytes > Tree::largest_index) {
        throw Error(ErrorKind::usage, "the tree may need more than 4 GiB of index",
                    "encrypt its subdirectories apart");
    }
    if (header.chunks(Stream::data) > most_chunks) throw too_many_chunks_error();
    if (is_signed) Signature::require_room(header);
    return {output.work_path(spool_name), O_RDWR | O_CREAT | O_EXCL, 0600};
}

Error unfinished_damage(const std::string& path, const char* fault) {
    return {ErrorKind::damaged, "the unfinished " + quote(path) + " " + fault, Cure::start_again};
}

File reopen_spool(const PendingOutput& output) {
    const std::string path = output.work_path(spool_name);
    if (!status_of(path)) throw unfinished_damage(path, "is damaged");
    return {path, O_RDWR};
}

void require_length(const std::string& path, uint64_t length) {
    if (status_of(path).value_or(FileStatus{}).size < length)
        throw unfinished_damage(path, "was cut short");
}

}  // namespace

ContainerBuilder::ContainerBuilder(const PendingOutput& output, const Start& start)
    : output_(output),
      header_(start.header),
      file_key_(start.file_key.begin(), start.file_key.end()),
      slots_(start.slots),
      packaging_(start.packaging),
      spool_(create_spool(output, header_, packaging_.is_signed), {header_, packaging_.is_signed},
             file_key_) {
    const PartSizes sizes = sizes_with(header_, {.tables = {{}}}, likely_table_bytes(start));
    state_.start = packaging_.has_volumes() ? start_of(Space::data) : front_bytes(sizes);
    if (fixed_bytes(header_) >= stripe_bytes) state_.start = round_up(state_.start, stripe_bytes);
    end_ = state_.end = state_.start + fixed_bytes(header_);
    output.require_space(
        layout_of(arrange(sizes, {state_.start, fixed_bytes(header_)}).descriptor).stored_bytes());

    if (packaging_.has_volumes() && mkdir(output.work_path().c_str(), 0777) != 0)
        throw system_error("create", output.work_path());
    const StoredFiles files(output.work_path(), map());
    state_.blank_structure = create_blank_structure(files.path_of({}));
    const uint64_t first = packaging_.has_volumes() ? state_.start : 0;
    for (const StoredFiles::Piece& piece : files.pieces({first, end_ - first})) {
        throw_if_stopped();
        File file(files.path_of(piece.file), O_WRONLY | O_CREAT);
        reserve_space(file, piece.offset + piece.addresses.count);
        file.close();
    }
}

ContainerBuilder::ContainerBuilder(const PendingOutput& output, const Start& start, ByteView saved,
                                   uint64_t chunks_done)
    : output_(output),
      header_(start.header),
      file_key_(start.file_key.begin(), start.file_key.end()),
      slots_(start.slots),
      packaging_(start.packaging),
      state_(from_wire<State>(saved)),
      end_(state_.end),
      has_used_front_(true),
      spool_(reopen_spool(output), {header_, packaging_.is_signed}, file_key_, state_.pages,
             chunks_done) {
    const File spool(output.work_path(spool_name), O_RDONLY);
    const std::vector<uint64_t> pages = spool_.pages();
    for (size_t place = 0; place < pages.size(); ++place) {
        throw_if_stopped();
        const Range chunks =
            chunks_of_page(header_, Stream::data, pages[place]).overlap({0, chunks_done});
        for (const ChunkRecord& record :
             SpoolForm{header_, packaging_.is_signed}.read(spool, place, chunks))
            end_ = std::max(end_, record.offset + record.size);
    }
    const StoredFiles files(output.work_path(), map());
    if (state_.body) {
        const Descriptor& descriptor = state_.body->descriptor;
        require_length(files.path_of({}), descriptor.size_of({}));
        for (const FileId file : descriptor.all_volumes())
            require_length(files.path_of(file), descriptor.size_of(file));
        return;
    }
    // A checkpoint vouches for no volume that it has no chunk in.
    const uint64_t first = packaging_.has_volumes() ? state_.start : 0;
    const uint64_t done = header_.is_compressed || !packaging_.has_volumes()
                              ? end_
                              : std::min(end_, first + chunks_done * header_.chunk_size);
    for (const StoredFiles::Piece& piece : files.pieces({first, done - first}))
        require_length(files.path_of(piece.file), piece.offset + piece.addresses.count);
    cut_after_chunks();
}

FileMap ContainerBuilder::map() const {
    return {.is_directory = packaging_.has_volumes(), .volumes = plan_volumes(packaging_)};
}

uint64_t ContainerBuilder::data_address() const {
    return header_.is_compressed ? round_up(end_, 4 * KiB) : state_.start;
}

void ContainerBuilder::store_records(uint64_t first_chunk, std::span<const ChunkRecord> records) {
    std::vector<ChunkRecord> placed(records.begin(), records.end());
    for (size_t i = 0; i < placed.size(); ++i) {
        if (!header_.is_compressed)
            placed[i].offset = state_.start + (first_chunk + i) * header_.chunk_size;
        end_ = std::max(end_, placed[i].offset + placed[i].size);
    }
    output_.claim().require_still_held();
    spool_.add(first_chunk, placed);
}

void ContainerBuilder::drop_chunks(uint64_t first_chunk, uint64_t address) {
    spool_.drop_from(first_chunk);
    end_ = address;
    cut_after_chunks();
}

Bytes ContainerBuilder::checkpoint() const {
    State state = state_;
    state.pages = spool_.pages();
    spool_.sync();
    return to_wire(state);
}

PartSizes ContainerBuilder::sizes_with(const Header& header, const Results& tables,
                                       uint64_t data_table) const {
    return {header, packaging_, structure_bytes(tables),
            KeyArea::room_for(slots_, std::max(fixed_bytes(header), end_ - state_.start)),
            data_table};
}

void ContainerBuilder::cut_after_chunks() const {
    output_.claim().require_held();
    const StoredFiles files(output_.work_path(), map());
    const auto cut = [&](FileId file, uint64_t length) {
        File opened(files.path_of(file), O_WRONLY | O_CREAT);
        if (opened.size() != length) opened.resize(length);
        opened.close();
    };
    if (!packaging_.has_volumes()) return cut({}, end_);
    cut({}, 0);
    std::set<std::string> kept = {FileId().name()};
    const std::vector<StoredFiles::Piece> pieces =
        files.pieces({state_.start, end_ - state_.start});
    for (const StoredFiles::Piece& piece : pieces) kept.insert(piece.file.name());
    if (!pieces.empty())
        cut(pieces.back().file, pieces.back().offset + pieces.back().addresses.count);
    for (const std::string& name : File(files.path(), O_RDONLY | O_DIRECTORY).names()) {
        if (!kept.contains(name)) remove_all(files.path() + "/" + name);
    }
}

}  // namespace simeck
