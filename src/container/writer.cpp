#include "container/writer.hpp"

#include "core/base/text.hpp"

namespace simeck {

ContainerWriter::ContainerWriter(const PendingOutput& output, const Header& header,
                                 const SlotTable& slots, bool length_known)
    : claim_(output.claim()), path_(output.work_path()) {
    if (!length_known) {
        skeleton_.layout.header = header;
        begin_streamed_container(path_, header, slots);
        file_ = File(path_, O_RDWR);
        spool_ = File(output.work_path("seals"), O_RDWR | O_CREAT | O_EXCL, 0600);
        return;
    }
    output.require_space(header.data_bytes + header.index_bytes +
                         header.chunks(Stream::data) * sizeof(Seal));
    skeleton_ = create_skeleton(path_, header, slots);
    file_ = File(path_, O_RDWR);
    reserve_space(file_, skeleton_.file_size);
}

ContainerWriter::ContainerWriter(const PendingOutput& output, Skeleton skeleton)
    : claim_(output.claim()),
      path_(output.work_path()),
      skeleton_(std::move(skeleton)),
      file_(path_, O_RDWR) {
    if (file_.size() < skeleton_.file_size) {
        throw Error(ErrorKind::damaged, "the unfinished " + quote(path_) + " was cut short",
                    Cure::start_again);
    }
    skeleton_.restore(file_);
}

uint64_t ContainerWriter::ciphertext_offset(Stream stream) const {
    return spool_.is_open() ? stripe_bytes : skeleton_.layout.storage(stream).ciphertext.offset();
}

void ContainerWriter::write_chunk(Stream stream, uint64_t number, ByteSpan chunk,
                                  ChunkSealer& sealer) const {
    Phases unused;
    const Seal seal = sealer.seal(number, chunk, unused);
    claim_.require_still_held();
    file_.write_at(ciphertext_offset(stream) + number * skeleton_.layout.header.chunk_size, chunk);
    store_seals(stream, number, {&seal, 1});
}

void ContainerWriter::write_index(const Tree& tree, ByteView file_key,
                                  const std::optional<Engine>& engine) const {
    const Header& header = skeleton_.layout.header;
    ChunkSealer sealer(header, Stream::index, file_key, engine);
    tree.encode_in_pieces(header.chunk_size, [&](uint64_t offset, ByteSpan chunk) {
        throw_if_stopped();
        write_chunk(Stream::index, offset / header.chunk_size, chunk, sealer);
    });
}

void ContainerWriter::store_seals(Stream stream, uint64_t first_chunk,
                                  std::span<const Seal> seals) const {
    claim_.require_still_held();
    const uint64_t base = skeleton_.layout.storage(stream).seals.offset();
    (spool_.is_open() ? spool_ : file_)
        .write_at(base + first_chunk * sizeof(Seal), bytes_of_seals(seals));
}

void ContainerWriter::move_spooled_seals() {
    const Storage& seals = skeleton_.layout.data.seals;
    Bytes piece;
    for (uint64_t done = 0; done < seals.size(); done += piece.size()) {
        piece.resize(std::min(seals.size() - done, MiB));
        if (spool_.read_at(done, piece) != piece.size()) {
            throw system_error("read", spool_.path(), EIO);
        }
        file_.write_at(seals.offset() + done, piece);
    }
    spool_.close();
}

ContainerLayout ContainerWriter::finish(const Header& header, ByteView file_key,
                                        const Results& tables, bool sync) {
    claim_.require_held();
    if (spool_.is_open()) {
        skeleton_.layout = describe_streamed_data(path_, header);
        move_spooled_seals();
    }
    finish_container(path_, skeleton_.layout, header.mac(file_key), tables);
    if (sync) file_.sync();
    file_.close();
    return skeleton_.layout;
}

}  // namespace simeck
