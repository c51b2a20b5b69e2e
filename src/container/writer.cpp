#include "container/writer.hpp"

#include <algorithm>

#include "container/codec.hpp"
#include "container/writer_2.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

class Version1Writer : public ContainerWriter {
public:
    Version1Writer(const PendingOutput& output, const Header& header, const SlotTable& slots,
                   bool length_known)
        : ContainerWriter(output, length_known
                                      ? create_skeleton(output.work_path(), header, slots)
                                      : begin_container(output.work_path(), header, slots)) {
        if (length_known) {
            reserve_space(file_, skeleton_.file_size);
        } else {
            spool_ = File(output.work_path("seals"), O_RDWR | O_CREAT | O_EXCL, 0600);
        }
    }

    Version1Writer(const PendingOutput& output, Skeleton skeleton)
        : ContainerWriter(output, std::move(skeleton)) {
        cut_back_to(skeleton_.file_size);
    }

    [[nodiscard]] uint64_t data_offset() const override {
        return spool_.is_open() ? stripe_bytes : skeleton_.layout.data.ciphertext.offset();
    }

    /// The seals share the ciphertext's file, so any sync of that covers them.
    void store_records(uint64_t first_chunk, std::span<const ChunkRecord> records) override {
        std::vector<Seal> seals;
        seals.reserve(records.size());
        for (const ChunkRecord& record : records) seals.push_back(record.seal);
        claim_.require_still_held();
        (spool_.is_open() ? spool_ : file_)
            .write_at(skeleton_.layout.data.seals.offset() + first_chunk * sizeof(Seal),
                      bytes_of_all(seals));
    }

    ContainerLayout finish(const Rest& rest) override {
        claim_.require_held();
        if (spool_.is_open()) {
            skeleton_.layout = describe_streamed_data(path_, rest.header);
            move_spooled_seals();
        }
        const StreamStorage& index = skeleton_.layout.index;
        seal_index(rest, [&](uint64_t number, const ChunkRecord& record, ByteView stored) {
            file_.write_at(index.ciphertext.offset() + record.offset, stored);
            file_.write_at(index.seals.offset() + number * sizeof(Seal), raw_bytes(record.seal));
        });
        finish_container(path_, skeleton_.layout, rest.header.mac(rest.file_key), rest.tables);
        if (rest.sync) file_.sync();
        file_.close();
        return skeleton_.layout;
    }

private:
    void move_spooled_seals() {
        const Storage& seals = skeleton_.layout.data.seals;
        Bytes piece;
        for (uint64_t done = 0; done < seals.size(); done += piece.size()) {
            piece.resize(std::min(seals.size() - done, MiB));
            if (spool_.read_at(done, piece) != piece.size())
                throw system_error("read", spool_.path(), EIO);
            file_.write_at(seals.offset() + done, piece);
        }
        spool_.close();
    }

    /// Holds the seals while their place is unknown. They are no secret.
    File spool_;
};

}  // namespace

std::unique_ptr<ContainerWriter> ContainerWriter::start(const PendingOutput& output,
                                                        const Header& header,
                                                        const SlotTable& slots, bool length_known) {
    if (header.version > 1)
        return std::make_unique<Version2Writer>(output, header, slots, length_known);
    output.require_space(header.data_bytes + header.index_bytes +
                         header.chunks(Stream::data) * sizeof(Seal));
    return std::make_unique<Version1Writer>(output, header, slots, length_known);
}

std::unique_ptr<ContainerWriter> ContainerWriter::resume(const PendingOutput& output,
                                                         Skeleton skeleton, uint64_t chunks_done) {
    if (skeleton.layout.header.version > 1)
        return std::make_unique<Version2Writer>(output, std::move(skeleton), chunks_done);
    return std::make_unique<Version1Writer>(output, std::move(skeleton));
}

void ContainerWriter::seal_index(
    const Rest& rest,
    const std::function<void(uint64_t, const ChunkRecord&, ByteView)>& store) const {
    if (rest.index == nullptr) return;
    const uint64_t chunk_size = rest.header.chunk_size;
    ChunkCodec codec(rest.header, Stream::index, rest.file_key, rest.engine);
    Phases unused;
    rest.index->encode_in_pieces(chunk_size, [&](uint64_t offset, ByteSpan chunk) {
        throw_if_stopped();
        ChunkRecord record{.offset = offset};
        codec.encode(offset / chunk_size, chunk, record, unused);
        claim_.require_still_held();
        store(offset / chunk_size, record, chunk);
    });
}

void ContainerWriter::cut_back_to(uint64_t size) {
    if (file_.size() < size) {
        throw Error(ErrorKind::damaged, "the unfinished " + quote(path_) + " was cut short",
                    Cure::start_again);
    }
    file_.write_at(0, skeleton_.head);
    file_.resize(size);
}

}  // namespace simeck
