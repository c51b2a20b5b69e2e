#include "container/hdf5/structure.hpp"

#include <algorithm>

#include "container/hdf5/container_parser.hpp"
#include "container/hdf5/tables.hpp"
#include "container/spare.hpp"
#include "core/base/text.hpp"
#include "core/format/seal.hpp"

namespace simeck {
namespace {

using hdf5::check;
using hdf5::Handle;

constexpr uint64_t structure_bytes = 4 * KiB;

Handle write_access() {
    Handle access = hdf5::file_access();
    // 1.8's headers have checksums, and no "open" flag that a killed writer would leave set.
    check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
    // No slot then lies across two sectors.
    check(H5Pset_alignment(access, sizeof(SlotTable), sizeof(Slot)));
    // One block at the start takes the whole structure, ahead of any payload.
    check(H5Pset_meta_block_size(access, structure_bytes));
    check(H5Pset_small_data_block_size(access, 0));
    return access;
}

void create_with(const std::string& path, const std::function<void(hid_t)>& action) {
    const auto create = [&] {
        const Handle access = write_access();
        // Buffer in the root's header for what finishing adds. Without it the header would go on at
        // the file's end, and a container that was cut short could not be opened.
        const Handle settings(H5Pcreate(H5P_FILE_CREATE));
        check(H5Pset_est_link_info(settings, 8, 200));
        check(H5Pset_attr_phase_change(settings, 32, 32));
        check(H5Pset_obj_track_times(settings, false));
        return check(H5Fcreate(path.c_str(), H5F_ACC_EXCL, settings, access));
    };
    hdf5::write_with(path, create, action);
}

void change_with(const std::string& path, const std::function<void(hid_t)>& action) {
    const auto open = [&] {
        const Handle access = write_access();
        return check(H5Fopen(path.c_str(), H5F_ACC_RDWR, access));
    };
    hdf5::write_with(path, open, action);
}

Handle allocate(hid_t group, const char* name, const std::vector<hsize_t>& shape) {
    const Handle settings(H5Pcreate(H5P_DATASET_CREATE));
    check(H5Pset_alloc_time(settings, H5D_ALLOC_TIME_EARLY));
    check(H5Pset_fill_time(settings, H5D_FILL_TIME_NEVER));
    check(H5Pset_obj_track_times(settings, false));
    return Handle(H5Dcreate2(group, name, H5T_STD_U8LE, hdf5::space(shape), H5P_DEFAULT, settings,
                             H5P_DEFAULT));
}

/// Gives the offset of the slots.
uint64_t write_head(hid_t file, const Header& header, const SlotTable& slots) {
    hdf5::write_text_attribute(file, "format", container_format);
    hdf5::write_attribute(file, "version", H5T_NATIVE_UINT32, &header.version);
    hdf5::write_text_attribute(file, "cipher", header.cipher->name);
    hdf5::write_attribute(file, "chunk_size", H5T_NATIVE_UINT64, &header.chunk_size);
    hdf5::write_text_attribute(file, "content", header.content());
    hdf5::write_text_attribute(file, "compression", header.compression());
    hdf5::write_attribute(file, "mac", H5T_NATIVE_UINT8, Digest{}.data(), {sizeof(Digest)});
    Handle keys = allocate(file, "keys", {slot_count, sizeof(Slot)});
    check(H5Dwrite(keys, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, slots.data()));
    const uint64_t offset = H5Dget_offset(keys);
    keys.close();
    return offset;
}

/// With so many bytes of `ciphertext`.
void allocate_stream(hid_t file, const Header& header, Stream stream, uint64_t ciphertext) {
    const Handle group(H5Gcreate2(file, name_of(stream), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    for (const char* name : {"seals", "chunks"})
        allocate(group, name, {header.chunks(stream), sizeof(Seal)}).close();
    allocate(group, "ciphertext", {ciphertext}).close();
}

ContainerLayout read_back(const std::string& path) {
    try {
        return hdf5::parse_container(path);
    } catch (const hdf5::Failure& failure) {
        if (failure.error_number() != 0) throw system_error("read", path, failure.error_number());
        throw Error(ErrorKind::system, "cannot read back " + quote(path) + ": " + failure.what(),
                    "check the disk or the file server, then run the command again");
    }
}

}  // namespace

void Skeleton::set_slots(const SlotTable& slots) {
    layout.slots = slots;
    const ByteView bytes = raw_bytes(slots);
    std::copy_backward(bytes.begin(), bytes.end(), head.end());
}

Skeleton begin_container(const std::string& path, const Header& header, const SlotTable& slots) {
    Skeleton skeleton{{.header = header, .slots = slots}};
    create_with(
        path, [&](hid_t file) { skeleton.layout.slots_offset = write_head(file, header, slots); });
    skeleton.head.resize(skeleton.layout.slots_offset.value() + sizeof(SlotTable));
    if (File(path, O_RDONLY).read_at(0, skeleton.head) != skeleton.head.size())
        throw system_error("read", path, EIO);
    return skeleton;
}

uint64_t front_bytes(const Header& header) {
    // HDF5 takes a block at each opening, and a little for alignment.
    return round_up(spare_bytes(header) + 3 * structure_bytes, 4 * KiB);
}

ContainerLayout describe_stored_chunks(const std::string& path, const Header& header, Range stored,
                                       const Results& tables) {
    // HDF5 chooses where the ciphertext starts: no earlier than this, and before the chunks do.
    const uint64_t least_offset = spare_bytes(header) - trailer_bytes + structure_bytes;
    const auto describe = [&](hid_t file) {
        hdf5::write_attribute(file, "data_bytes", H5T_NATIVE_UINT64, &header.data_bytes);
        hdf5::write_attribute(file, "index_bytes", H5T_NATIVE_UINT64, &header.index_bytes);
        if (header.has_index()) allocate_stream(file, header, Stream::index, header.index_bytes);
        allocate_stream(file, header, Stream::data, stored.end() - least_offset);
        hdf5::write_results(file, tables);
        allocate(file, "spare", {spare_bytes(header)}).close();
    };
    change_with(path, describe);

    ContainerLayout layout = read_back(path);
    const uint64_t start = layout.data.ciphertext.offset();
    if (start < least_offset || start > stored.first ||
        layout.spare.offset() + layout.spare.size() != File(path, O_RDONLY).size()) {
        throw std::logic_error(
            "HDF5 did not place the ciphertext over its chunks, and the spare last");
    }
    return layout;
}

void finish_container(const std::string& path, const ContainerLayout& layout) {
    change_with(path, [&](hid_t file) {
        Handle attribute(H5Aopen(file, "mac", H5P_DEFAULT));
        check(H5Awrite(attribute, H5T_NATIVE_UINT8, layout.mac.data()));
        attribute.close();
    });
    if (read_back(path) != layout) throw misread_error(path);
}

Error misread_error(const std::string& path) {
    return {ErrorKind::system, quote(path) + " does not read back as it was written",
            "check the disk or the file server, then run the command again"};
}

}  // namespace simeck
