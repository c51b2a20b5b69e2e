#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/wire.hpp"

namespace simeck {

using Cell = std::variant<int64_t, double, bool, std::string>;

/// A cell as plain text, with all of a number's digits. Not escaped.
std::string to_text(const Cell& cell);

struct Field {
    Field() = default;
    Field(std::string key, Cell cell) : name(std::move(key)), value(std::move(cell)) {}
    Field(std::string key, std::string_view text) : Field(std::move(key), std::string(text)) {}
    Field(std::string key, const char* text) : Field(std::move(key), std::string(text)) {}
    Field(std::string key, std::string text) : name(std::move(key)), value(std::move(text)) {}
    Field(std::string key, bool flag) : name(std::move(key)), value(flag) {}
    Field(std::string key, double number) : name(std::move(key)), value(number) {}
    template <std::integral Integer>
    Field(std::string key, Integer number)
        : name(std::move(key)), value(static_cast<int64_t>(number)) {}

    std::string name;
    Cell value;
    auto fields() { return std::tie(name, value); }
};

using Record = std::vector<Field>;

/// Rows under named columns: a compound dataset in HDF5, an array of objects in JSON.
struct Table {
    std::string name;
    std::vector<std::string> columns;
    std::vector<std::vector<Cell>> rows;

    auto fields() { return std::tie(name, columns, rows); }
    /// The first row sets the columns and their types, and later rows must match.
    void add(const Record& row);

    [[nodiscard]] bool has(std::string_view column) const;
    /// These throw a `damaged` error for a column that is missing or of another kind.
    [[nodiscard]] const Cell& at(size_t row, std::string_view column) const;
    [[nodiscard]] double number(size_t row, std::string_view column) const;
    [[nodiscard]] std::string text(size_t row, std::string_view column) const;
};

/// A grid of bytes, row by row: a two-dimensional uint8 dataset in HDF5.
struct Image {
    std::string name;
    uint64_t height = 0;
    uint64_t width = 0;
    Bytes pixels;
    auto fields() { return std::tie(name, height, width, pixels); }
};

/// What a command found. In HDF5 the fields are the root's attributes.
struct Results {
    Record fields;
    std::vector<Table> tables;
    std::vector<Image> images;

    /// Null where there is none of that name.
    [[nodiscard]] const Cell* field(std::string_view name) const;
    [[nodiscard]] const Table* table(std::string_view name) const;
    void check(const WireReader& wire) const;
};

}  // namespace simeck
