#include "container/writing/structure.hpp"

#include <algorithm>

#include "container/hdf5/container_parser.hpp"
#include "container/hdf5/tables.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

using hdf5::check;
using hdf5::Handle;

/// All of HDF5's own headers go in one block of this size, ahead of any dataset's bytes.
Handle write_access(uint64_t header_bytes) {
    Handle access = hdf5::file_access();
    // 1.8's headers have checksums, and no "open" flag that a killed writer would leave set.
    check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
    check(H5Pset_meta_block_size(access, header_bytes));
    check(H5Pset_small_data_block_size(access, 0));
    return access;
}

void write_header(hid_t file, const Descriptor& descriptor) {
    const Header& header = descriptor.header;
    hdf5::write_text_attribute(file, "cipher", header.cipher->name);
    hdf5::write_attribute(file, "chunk_size", H5T_NATIVE_UINT64, &header.chunk_size);
    hdf5::write_text_attribute(file, "content", header.content());
    hdf5::write_text_attribute(file, "compression", header.compression());
    hdf5::write_attribute(file, "data_bytes", H5T_NATIVE_UINT64, &header.data_bytes);
    hdf5::write_attribute(file, "index_bytes", H5T_NATIVE_UINT64, &header.index_bytes);
    hdf5::write_attribute(file, "mac", H5T_NATIVE_UINT8, descriptor.mac.data(), {sizeof(Digest)});
}

Handle unfilled_dataset() {
    Handle settings(H5Pcreate(H5P_DATASET_CREATE));
    check(H5Pset_alloc_time(settings, H5D_ALLOC_TIME_EARLY));
    check(H5Pset_fill_time(settings, H5D_FILL_TIME_NEVER));
    check(H5Pset_obj_track_times(settings, false));
    return settings;
}

/// HDF5 gives each dataset the room after the last, so their order and sizes place them.
void allocate(hid_t file, const Area& area, uint64_t size) {
    const Handle settings = unfilled_dataset();
    const bool is_text = area.name == "format";
    const Handle type = is_text ? hdf5::string_type(size) : Handle(H5Tcopy(H5T_STD_U8LE));
    Handle dataset(H5Dcreate2(file, area.name.c_str(), type,
                              is_text ? hdf5::space({}) : hdf5::space({size}), H5P_DEFAULT,
                              settings, H5P_DEFAULT));
    hdf5::write_attribute(dataset, "offset", H5T_NATIVE_UINT64, &area.offset);
    if (H5Dget_offset(dataset) != area.offset)
        throw std::logic_error("HDF5 did not place /" + area.name + " over its bytes");
    dataset.close();
}

}  // namespace

Bytes create_blank_structure(const std::string& path) {
    const auto create = [&] {
        const Handle access = write_access(0);
        // Links and attributes stay in the root's header, since heaps for them would take more
        // room.
        const Handle settings(H5Pcreate(H5P_FILE_CREATE));
        check(H5Pset_link_phase_change(settings, 32, 32));
        check(H5Pset_attr_phase_change(settings, 64, 64));
        check(H5Pset_obj_track_times(settings, false));
        return check(H5Fcreate(path.c_str(), H5F_ACC_EXCL, settings, access));
    };
    hdf5::write_with(path, create, [](hid_t file) {
        hdf5::write_text_attribute(file, "format", container_format);
        hdf5::write_attribute(file, "version", H5T_NATIVE_UINT32, &newest_container_version);
    });
    const File file(path, O_RDONLY);
    Bytes blank(file.size());
    read_whole(file, 0, blank);
    return blank;
}

uint64_t structure_bytes(const Results& tables) {
    // A table's header takes under 2 KiB.
    return round_up(bare_structure_bytes + 2 * KiB * tables.tables.size() +
                        128 * tables.fields.size() + hdf5::dataset_bytes(tables),
                    4 * KiB);
}

Bytes write_structure(const std::string& path, ByteView blank, const FileOutline& outline) {
    const std::vector<Area>& areas = outline.areas;
    Bytes structure(areas.at(0).offset);
    std::ranges::copy(blank, structure.begin());
    File start(path, O_WRONLY | O_CREAT);
    start.write_at(0, structure);
    start.close();

    constexpr uint64_t fence_bytes = 8;
    const auto open = [&] {
        const Handle access = write_access(structure.size() - blank.size() - fence_bytes -
                                           hdf5::dataset_bytes(outline.tables));
        return check(H5Fopen(path.c_str(), H5F_ACC_RDWR, access));
    };
    hdf5::write_with(path, open, [&](hid_t file) {
        // HDF5 lets a header grow where it ends the file. This takes the headers' block, and puts
        // something after it. Having no name, it is gone again at the end.
        const Handle fence(H5Dcreate_anon(file, H5T_STD_U8LE, hdf5::space({fence_bytes}),
                                          unfilled_dataset(), H5P_DEFAULT));
        write_header(file, outline.descriptor);
        if (outline.file.space != Space::main)
            hdf5::write_text_attribute(file, "volume", outline.file.name());
        hdf5::write_results(file, outline.tables);
        for (size_t i = 0; i < areas.size(); ++i) {
            const uint64_t end = i + 1 < areas.size() ? areas[i + 1].offset
                                                      : outline.descriptor.size_of(outline.file);
            if (end > areas[i].offset) allocate(file, areas[i], end - areas[i].offset);
        }
    });
    read_whole(File(path, O_RDONLY), 0, structure);
    return structure;
}

bool reads_back(const std::string& path, const Descriptor& descriptor) {
    try {
        return agrees_with(hdf5::parse_container(path), descriptor);
    } catch (const hdf5::Failure& failure) {
        if (failure.error_number() != 0) throw system_error("read", path, failure.error_number());
        return false;
    }
}

void hdf5::answer_structure_call(const std::string& path, ByteView call, WireWriter& answer) {
    WireReader wire(call);
    const auto which = wire.take<StructureCall>();
    if (which == StructureCall::create_blank) return answer.put(create_blank_structure(path));
    const auto descriptor = wire.take<Descriptor>();
    if (which == StructureCall::read_back) return answer.put(reads_back(path, descriptor));
    Bytes blank;
    FileOutline outline{descriptor};
    wire.take_all(blank, outline.file, outline.areas);
    answer.put(write_structure(path, blank, outline));
}

}  // namespace simeck
