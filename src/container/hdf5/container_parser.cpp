#include "container/hdf5/container_parser.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "container/hdf5/handle.hpp"
#include "container/older/older_slots.hpp"
#include "container/open.hpp"
#include "container/writing/structure.hpp"
#include "core/base/text.hpp"
#include "core/format/seal.hpp"

namespace simeck::hdf5 {
namespace {

// HDF5 1.10 finds each chunk by walking all before it.
constexpr uint64_t most_hdf5_chunks = 32'768;
constexpr uint64_t most_extents = 1 << 20;

[[noreturn]] void refuse(const std::string& cause) {
    throw Failure(cause, 0);
}

Handle open_attribute(hid_t file, const std::string& name, const std::vector<hsize_t>& shape) {
    if (check(H5Aexists(file, name.c_str())) == 0) refuse("its " + quote(name) + " is missing");
    Handle attribute(H5Aopen(file, name.c_str(), H5P_DEFAULT));
    if (dimensions_of(Handle(H5Aget_space(attribute))) != shape) {
        refuse("its " + quote(name) + " has the wrong shape");
    }
    return attribute;
}

std::string text_attribute(hid_t file, const std::string& name) {
    const Handle attribute = open_attribute(file, name, {});
    if (!is_fixed_string(Handle(H5Aget_type(attribute)))) {
        refuse("its " + quote(name) + " is not a fixed-length string");
    }
    return read_text_attribute(attribute).substr(0, 64);
}

template <class Value>
Value unsigned_attribute(hid_t file, const std::string& name, hid_t type,
                         const std::vector<hsize_t>& shape = {}) {
    const Handle attribute = open_attribute(file, name, shape);
    if (!is_unsigned(Handle(H5Aget_type(attribute)), H5Tget_size(type))) {
        refuse("its " + quote(name) + " has the wrong type");
    }
    Value value{};
    check(H5Aread(attribute, type, &value));
    return value;
}

Digest read_mac(hid_t file) {
    return unsigned_attribute<Digest>(file, "mac", H5T_NATIVE_UINT8, {sizeof(Digest)});
}

/// A dataset of bytes with one dimension, or with two and `columns` across, or one string.
class ByteDataset {
public:
    ByteDataset(hid_t group, const std::string& name, uint64_t columns)
        : name_(name), dataset_(open_child(group, name, H5I_DATASET)) {
        require_plain_storage(dataset_, name);
        shape_ = dimensions_of(Handle(H5Dget_space(dataset_)));
        if (shape_.empty() && is_fixed_string(type_)) {
            shape_ = {H5Tget_size(type_)};
        } else if (!is_unsigned(type_, 1)) {
            refuse(quote(name) + " is not bytes");
        }
        const bool right_shape =
            columns == 1 ? shape_.size() == 1 : shape_.size() == 2 && shape_[1] == columns;
        if (!right_shape || shape_[0] > (uint64_t{1} << 62) / columns) {
            refuse(quote(name) + " has the wrong shape");
        }
        shape_.resize(2, 1);
    }

    [[nodiscard]] uint64_t size() const { return shape_[0] * shape_[1]; }

    [[nodiscard]] uint64_t first_offset() const {
        return unsigned_attribute<uint64_t>(dataset_, "offset", H5T_NATIVE_UINT64);
    }

    [[nodiscard]] Storage storage(const MoreTime& more_time) const {
        if (size() == 0) return {};
        const Handle settings(H5Dget_create_plist(dataset_));
        const H5D_layout_t layout = H5Pget_layout(settings);
        if (layout == H5D_CHUNKED) return chunked_storage(settings, more_time);
        if (stored_bytes() != size()) refuse_unallocated();
        if (layout == H5D_COMPACT) {
            if (size() > 64 * KiB) refuse_unallocated();
            Storage storage{.compact = Bytes(size())};
            read(storage.compact);
            return storage;
        }
        const haddr_t offset = H5Dget_offset(dataset_);
        if (offset == HADDR_UNDEF) refuse_unallocated();
        return Storage::contiguous(offset, size());
    }

    void read(ByteSpan all) const {
        check(H5Dread(dataset_, type_, H5S_ALL, H5S_ALL, H5P_DEFAULT, all.data()));
    }

private:
    [[nodiscard]] uint64_t stored_bytes() const {
        const uint64_t bytes = H5Dget_storage_size(dataset_);
        if (H5Eget_num(H5E_DEFAULT) > 0) throw_failure();  // its result cannot tell
        return bytes;
    }

    [[noreturn]] void refuse_unallocated() const {
        refuse(quote(name_) + " is not fully stored in the file");
    }

    [[nodiscard]] Storage chunked_storage(hid_t settings, const MoreTime& more_time) const {
        std::array<hsize_t, 2> tile = {1, 1};
        check(H5Pget_chunk(settings, 2, tile.data()));
        if (tile[0] == 0 || tile[1] == 0) refuse_unallocated();
        const uint64_t down = divide_up(shape_[0], tile[0]);
        const uint64_t across = divide_up(shape_[1], tile[1]);
        const bool whole_rows = tile[1] == shape_[1];
        if (down * across > most_hdf5_chunks ||
            (!whole_rows && shape_[0] * across > most_extents)) {
            refuse(quote(name_) + " is in too many pieces; 'h5repack -l CONTI' joins them");
        }
        // One walk finds a missing chunk, before the many that find the addresses.
        if (stored_bytes() != down * across * tile[0] * tile[1]) {
            refuse_unallocated();
        }
        more_time(down * across / 1000);

        Storage storage;
        std::vector<haddr_t> addresses(across);
        for (uint64_t top = 0; top < shape_[0]; top += tile[0]) {
            for (uint64_t i = 0; i < across; ++i) {
                const std::array<hsize_t, 2> corner = {top, i * tile[1]};
                unsigned filters = 0;
                hsize_t stored = 0;
                check(H5Dget_chunk_info_by_coord(dataset_, corner.data(), &filters, &addresses[i],
                                                 &stored));
                if (addresses[i] == HADDR_UNDEF || stored != tile[0] * tile[1]) {
                    refuse_unallocated();
                }
            }
            const uint64_t rows = std::min<uint64_t>(tile[0], shape_[0] - top);
            if (whole_rows) {
                storage.extents.push_back({storage.size(), addresses[0], rows * shape_[1]});
                continue;
            }
            for (uint64_t row = 0; row < rows; ++row) {
                for (uint64_t i = 0; i < across; ++i) {
                    storage.extents.push_back(
                        {storage.size(), addresses[i] + row * tile[1],
                         std::min<uint64_t>(tile[1], shape_[1] - i * tile[1])});
                }
            }
        }
        return storage;
    }

    std::string name_;
    Handle dataset_;
    Handle type_{H5Dget_type(dataset_)};
    std::vector<hsize_t> shape_;
};

/// In version 1 this also sets the stream's length.
StreamStorage parse_stream(hid_t file, Stream stream, Header& header, const MoreTime& more_time) {
    const Handle group = open_child(file, name_of(stream), H5I_GROUP);
    const ByteDataset ciphertext(group, "ciphertext", 1);
    if (header.version == 1)
        (stream == Stream::data ? header.data_bytes : header.index_bytes) = ciphertext.size();
    const auto rows = [&](const char* name) {
        const ByteDataset dataset(group, name, sizeof(Seal));
        if (dataset.size() != header.chunks(stream) * sizeof(Seal))
            refuse(fmt::format("its {} do not match its length", name));
        return dataset.storage(more_time);
    };
    StreamStorage storage{.ciphertext = ciphertext.storage(more_time), .seals = rows("seals")};
    if (header.version > 1) storage.table = rows("chunks");
    return storage;
}

Header parse_header(hid_t file, const std::string& path) {
    const std::string format =
        check(H5Aexists(file, "format")) != 0 ? text_attribute(file, "format") : "";
    if (format != container_format) {
        throw Error(ErrorKind::damaged, quote(path) + " is an HDF5 file, but not a container",
                    format.starts_with(container_format)
                        ? "it holds results, which 'simeck-mpi report' shows"
                        : "give a file that 'simeck-mpi encrypt' wrote");
    }
    const auto version = unsigned_attribute<uint32_t>(file, "version", H5T_NATIVE_UINT32);
    if (version == 0 || version > newest_container_version) {
        throw Error(
            ErrorKind::damaged,
            fmt::format("{} is a version {} container, and this program reads up to version {}",
                        quote(path), version, newest_container_version),
            "upgrade simeck-mpi");
    }
    if (version > 2 && check(H5Aexists(file, "mac")) == 0) throw unfinished_container_error(path);
    const std::string cipher = text_attribute(file, "cipher");
    const Cipher* known = find_cipher(cipher);
    if (known == nullptr) refuse("its cipher " + quote(cipher) + " is unknown");
    const std::string content = text_attribute(file, "content");
    if (content != "file" && content != "tree") refuse("its content is neither file nor tree");
    const auto chunk_size = unsigned_attribute<uint64_t>(file, "chunk_size", H5T_NATIVE_UINT64);
    if (!is_chunk_size(chunk_size)) refuse("its chunk size is not allowed");
    Header header{.cipher = known,
                  .chunk_size = chunk_size,
                  .is_tree = content == "tree",
                  .version = version};
    if (version == 1) return header;

    const std::string compression = text_attribute(file, "compression");
    header.is_compressed = compression == "zstd";
    if (compression != header.compression()) refuse("its compression is unknown");
    if (check(H5Aexists(file, "data_bytes")) == 0 && read_mac(file) == Digest{})
        throw unfinished_container_error(path);
    header.data_bytes = unsigned_attribute<uint64_t>(file, "data_bytes", H5T_NATIVE_UINT64);
    header.index_bytes = unsigned_attribute<uint64_t>(file, "index_bytes", H5T_NATIVE_UINT64);
    if (std::max(header.data_bytes, header.index_bytes) > longest_stream)
        refuse("its length is impossible");
    return header;
}

Handle open_even_if_cut(const std::string& path, bool& cut_short) {
    const Handle access = file_access();
    try {
        return Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
    } catch (const Failure& failure) {
        // The switch that HDF5's own h5clear uses to look into a file of the wrong length.
        hbool_t skip = true;
        if (!failure.is_truncation() || H5Pset(access, "skip_eof_check", &skip) < 0) {
            throw;
        }
    }
    cut_short = true;
    return Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
}

}  // namespace

ContainerLayout parse_container(const std::string& path, const MoreTime& more_time) {
    ContainerLayout layout;
    const Handle file = open_even_if_cut(path, layout.cut_short);
    layout.header = parse_header(file, path);
    haddr_t end = 0;
    check(H5Fget_eoa(file, &end));
    layout.file_size = end;
    hsize_t user_block = 0;
    check(H5Pget_userblock(Handle(H5Fget_create_plist(file)), &user_block));
    if (user_block != 0) refuse("it has a user block");
    layout.mac = read_mac(file);
    if (layout.header.version > 2) {
        for (const char* name : area_names) {
            if (check(H5Lexists(file, name, H5P_DEFAULT)) == 0) continue;
            const ByteDataset area(file, name, 1);
            layout.map.moved.push_back({area.first_offset(), area.storage(more_time)});
        }
        return layout;
    }

    const ByteDataset keys(file, "keys", sizeof(OlderSlot));
    if (keys.size() != sizeof(OlderTable)) refuse("'keys' has the wrong shape");
    const Storage key_storage = keys.storage(more_time);
    if (key_storage.extents.size() == 1) layout.slots_offset = key_storage.offset();
    if (layout.header.version == 1) {
        OlderTable table{};
        keys.read(writable_bytes(table));
        layout.slots = slots_in(table);
    } else {
        layout.keys = key_storage;
    }

    layout.data = parse_stream(file, Stream::data, layout.header, more_time);
    if (layout.header.has_index())
        layout.index = parse_stream(file, Stream::index, layout.header, more_time);
    try {
        if (layout.header.version > 1)
            layout.spare = ByteDataset(file, "spare", 1).storage(more_time);
    } catch (const Failure&) {
        return layout;  // the first copy is enough, and whoever opens it tells of the loss
    }
    return layout;
}

}  // namespace simeck::hdf5
