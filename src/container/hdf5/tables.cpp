#include "container/hdf5/tables.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/base/text.hpp"

namespace simeck::hdf5 {
namespace {

constexpr uint64_t most_cells = 8'000'000;
constexpr uint64_t most_dataset_bytes = 256 * MiB;

/// The enumeration that h5py and pandas read as bool.
Handle bool_type() {
    Handle type(H5Tenum_create(H5T_NATIVE_INT8));
    for (const int8_t value : {int8_t{0}, int8_t{1}}) {
        check(H5Tenum_insert(type, value == 0 ? "FALSE" : "TRUE", &value));
    }
    return type;
}

Handle type_of(const Cell& cell, size_t text_bytes) {
    if (std::holds_alternative<std::string>(cell)) return string_type(text_bytes);
    if (std::holds_alternative<bool>(cell)) return bool_type();
    return Handle(
        H5Tcopy(std::holds_alternative<double>(cell) ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64));
}

ByteView bytes_in(const Cell& cell) {
    return std::visit(
        [](const auto& value) {
            if constexpr (std::is_same_v<decltype(value), const std::string&>) {
                return bytes_of(value);
            } else {
                return raw_bytes(value);
            }
        },
        cell);
}

void write_dataset(hid_t file, const std::string& name, hid_t type,
                   const std::vector<hsize_t>& dimensions, ByteView bytes) {
    Handle dataset(H5Dcreate2(file, name.c_str(), type, space(dimensions), H5P_DEFAULT, H5P_DEFAULT,
                              H5P_DEFAULT));
    check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()));
    dataset.close();
}

/// Where each column starts in a row, and then the row's length.
std::vector<size_t> column_offsets(const Table& table) {
    std::vector<size_t> offsets = {0};
    for (size_t column = 0; column < table.columns.size(); ++column) {
        size_t width = 1;
        for (const auto& row : table.rows) width = std::max(width, bytes_in(row[column]).size());
        offsets.push_back(offsets.back() + width);
    }
    return offsets;
}

void write_table(hid_t file, const Table& table) {
    const std::vector<size_t> offsets = column_offsets(table);
    const size_t row_bytes = offsets.back();
    const Handle type(H5Tcreate(H5T_COMPOUND, row_bytes));
    Bytes packed(row_bytes * table.rows.size());
    for (size_t column = 0; column < table.columns.size(); ++column) {
        check(H5Tinsert(type, table.columns[column].c_str(), offsets[column],
                        type_of(table.rows[0][column], offsets[column + 1] - offsets[column])));
        for (size_t row = 0; row < table.rows.size(); ++row) {
            const ByteView value = bytes_in(table.rows[row][column]);
            std::copy(value.begin(), value.end(), &packed[row * row_bytes + offsets[column]]);
        }
    }
    write_dataset(file, table.name, type, {table.rows.size()}, packed);
}

/// An empty cell of the kind that can hold a stored type.
std::optional<Cell> cell_for(hid_t stored) {
    const H5T_class_t kind = H5Tget_class(stored);
    if (kind == H5T_INTEGER) return int64_t{0};
    if (kind == H5T_FLOAT) return 0.0;
    if (kind == H5T_ENUM && H5Tequal(stored, bool_type()) > 0) return false;
    if (is_fixed_string(stored)) return std::string();
    return {};
}

/// Strings are read as they are stored, since HDF5 will not convert between character sets.
Handle memory_type(const Cell& kind, hid_t stored) {
    return std::holds_alternative<std::string>(kind) ? Handle(H5Tcopy(stored)) : type_of(kind, 0);
}

Cell filled(Cell cell, ByteView bytes) {
    if (auto* text = std::get_if<std::string>(&cell)) {
        *text = text_of(bytes).substr(0, text_of(bytes).find('\0'));
    } else if (auto* flag = std::get_if<bool>(&cell)) {
        *flag = bytes[0] != 0;
    } else if (auto* real = std::get_if<double>(&cell)) {
        std::memcpy(real, bytes.data(), sizeof *real);
    } else {
        std::memcpy(&std::get<int64_t>(cell), bytes.data(), sizeof(int64_t));
    }
    return cell;
}

Table read_table(hid_t dataset, const std::string& name, hid_t type, uint64_t rows) {
    const int members = check(H5Tget_nmembers(type));
    if (rows > most_cells / std::max(members, 1) || rows > most_dataset_bytes / H5Tget_size(type)) {
        throw Failure("the table " + quote(name) + " has more than 8 million cells or 256 MiB", 0);
    }
    Table table{.name = name, .rows = std::vector<std::vector<Cell>>(rows)};
    for (int member = 0; member < members; ++member) {
        const Handle stored(H5Tget_member_type(type, member));
        const auto kind = cell_for(stored);
        char* label = kind ? H5Tget_member_name(type, member) : nullptr;
        if (label == nullptr) continue;
        table.columns.emplace_back(label);
        H5free_memory(label);

        const Handle wanted = memory_type(*kind, stored);
        const size_t width = H5Tget_size(wanted);
        const Handle column(H5Tcreate(H5T_COMPOUND, width));
        check(H5Tinsert(column, table.columns.back().c_str(), 0, wanted));
        Bytes packed(rows * width);
        if (rows > 0) check(H5Dread(dataset, column, H5S_ALL, H5S_ALL, H5P_DEFAULT, packed.data()));
        for (uint64_t row = 0; row < rows; ++row) {
            table.rows[row].push_back(filled(*kind, ByteView(packed).subspan(row * width, width)));
        }
    }
    if (table.columns.empty()) table.rows.clear();
    return table;
}

void read_dataset(hid_t file, const std::string& name, Results& results) {
    const Handle dataset = open_child(file, name, H5I_BADID);
    if (H5Iget_type(dataset) != H5I_DATASET) return;
    require_plain_storage(dataset, name);
    const Handle type(H5Dget_type(dataset));
    const std::vector<hsize_t> shape = dimensions_of(Handle(H5Dget_space(dataset)));
    if (H5Tget_class(type) == H5T_COMPOUND && shape.size() == 1) {
        results.tables.push_back(read_table(dataset, name, type, shape[0]));
    } else if (is_unsigned(type, 1) && shape.size() == 2 && shape[0] > 0 && shape[1] > 0) {
        if (shape[0] > most_dataset_bytes / shape[1]) {
            throw Failure("the image " + quote(name) + " is larger than 256 MiB", 0);
        }
        Image image{name, shape[0], shape[1], Bytes(shape[0] * shape[1])};
        check(
            H5Dread(dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, image.pixels.data()));
        results.images.push_back(std::move(image));
    }
}

template <class Info>
herr_t collect_name(hid_t /*parent*/, const char* name, const Info* /*info*/, void* names) {
    static_cast<std::vector<std::string>*>(names)->emplace_back(name);
    return 0;
}

}  // namespace

void write_results(hid_t file, const Results& results) {
    for (const Field& field : results.fields) {
        if (const auto* text = std::get_if<std::string>(&field.value)) {
            write_text_attribute(file, field.name, *text);
        } else {
            write_attribute(file, field.name, type_of(field.value, 0),
                            bytes_in(field.value).data());
        }
    }
    for (const Table& table : results.tables) {
        if (!table.rows.empty()) write_table(file, table);
    }
    for (const Image& image : results.images) {
        write_dataset(file, image.name, H5T_NATIVE_UINT8, {image.height, image.width},
                      image.pixels);
    }
}

uint64_t dataset_bytes(const Results& results) {
    uint64_t bytes = 0;
    for (const Table& table : results.tables)
        bytes += column_offsets(table).back() * table.rows.size();
    for (const Image& image : results.images) bytes += image.pixels.size();
    return bytes;
}

Results read_results(hid_t file) {
    Results results;
    std::vector<std::string> names;
    check(H5Aiterate2(file, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name<H5A_info_t>, &names));
    for (const std::string& name : names) {
        const Handle attribute(H5Aopen(file, name.c_str(), H5P_DEFAULT));
        const Handle stored(H5Aget_type(attribute));
        const auto kind = cell_for(stored);
        if (!kind || !dimensions_of(Handle(H5Aget_space(attribute))).empty()) continue;
        const Handle wanted = memory_type(*kind, stored);
        Bytes value(H5Tget_size(wanted));
        check(H5Aread(attribute, wanted, value.data()));
        results.fields.emplace_back(name, filled(*kind, value));
    }
    names.clear();
    check(H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name<H5L_info_t>, &names));
    for (const std::string& name : names) {
        if (name != "keys") read_dataset(file, name, results);
    }
    return results;
}

}  // namespace simeck::hdf5
