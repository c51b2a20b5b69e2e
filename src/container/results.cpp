#include "container/results.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "core/base/text.hpp"

namespace simeck {
namespace {

void put_cell(WireWriter& wire, const Cell& cell) {
    wire.put(static_cast<uint8_t>(cell.index()));
    if (const auto* text = std::get_if<std::string>(&cell)) {
        wire.put_text(*text);
    } else if (const auto* real = std::get_if<double>(&cell)) {
        wire.put(std::bit_cast<uint64_t>(*real));
    } else if (const auto* flag = std::get_if<bool>(&cell)) {
        wire.put(*flag);
    } else {
        wire.put(std::get<int64_t>(cell));
    }
}

Cell take_cell(WireReader& wire) {
    switch (wire.take<uint8_t>()) {
        case 0:
            return wire.take<int64_t>();
        case 1:
            return std::bit_cast<double>(wire.take<uint64_t>());
        case 2:
            return wire.take<bool>();
        default:
            return wire.take_text();
    }
}

Error column_error(const Table& table, std::string_view column, std::string_view fault) {
    return {ErrorKind::damaged,
            fmt::format("the column {} of table {} {}", quote(column), quote(table.name), fault),
            "give a file that simeck-mpi wrote"};
}

}  // namespace

std::string to_text(const Cell& cell) {
    return std::visit([](const auto& value) { return fmt::format("{}", value); }, cell);
}

void Table::add(const Record& row) {
    if (columns.empty()) {
        for (const Field& field : row) columns.push_back(field.name);
    }
    std::vector<Cell> cells;
    for (const Field& field : row) {
        const size_t i = cells.size();
        if (row.size() != columns.size() || field.name != columns[i] ||
            (!rows.empty() && field.value.index() != rows[0][i].index())) {
            throw std::logic_error("a row of " + name + " does not match at " + field.name);
        }
        cells.push_back(field.value);
    }
    rows.push_back(std::move(cells));
}

bool Table::has(std::string_view column) const {
    return std::find(columns.begin(), columns.end(), column) != columns.end();
}

const Cell& Table::at(size_t row, std::string_view column) const {
    const auto found = std::find(columns.begin(), columns.end(), column);
    if (found == columns.end()) throw column_error(*this, column, "is missing");
    return rows.at(row).at(found - columns.begin());
}

double Table::number(size_t row, std::string_view column) const {
    const Cell& cell = at(row, column);
    if (const auto* real = std::get_if<double>(&cell)) return *real;
    if (const auto* whole = std::get_if<int64_t>(&cell)) return static_cast<double>(*whole);
    if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? 1 : 0;
    throw column_error(*this, column, "does not hold numbers");
}

std::string Table::text(size_t row, std::string_view column) const {
    return to_text(at(row, column));
}

const Cell* Results::field(std::string_view name) const {
    for (const Field& candidate : fields) {
        if (candidate.name == name) return &candidate.value;
    }
    return nullptr;
}

const Table* Results::table(std::string_view name) const {
    for (const Table& candidate : tables) {
        if (candidate.name == name) return &candidate;
    }
    return nullptr;
}

void put(WireWriter& wire, const Results& results) {
    wire.put<uint64_t>(results.fields.size());
    for (const Field& field : results.fields) {
        wire.put_text(field.name);
        put_cell(wire, field.value);
    }
    wire.put<uint64_t>(results.tables.size());
    for (const Table& table : results.tables) {
        wire.put_text(table.name);
        wire.put<uint64_t>(table.columns.size());
        for (const std::string& column : table.columns) wire.put_text(column);
        wire.put<uint64_t>(table.rows.size());
        for (const std::vector<Cell>& row : table.rows) {
            for (const Cell& cell : row) put_cell(wire, cell);
        }
    }
    wire.put<uint64_t>(results.images.size());
    for (const Image& image : results.images) {
        wire.put_text(image.name);
        wire.put(image.height);
        wire.put(image.width);
        wire.put_raw(image.pixels);
    }
}

Results take_results(WireReader& wire) {
    Results results;
    for (auto left = wire.take<uint64_t>(); left > 0; --left) {
        std::string name = wire.take_text();
        results.fields.emplace_back(std::move(name), take_cell(wire));
    }
    for (auto left = wire.take<uint64_t>(); left > 0; --left) {
        Table& table = results.tables.emplace_back(Table{wire.take_text()});
        for (auto columns = wire.take<uint64_t>(); columns > 0; --columns) {
            table.columns.push_back(wire.take_text());
        }
        for (auto rows = wire.take<uint64_t>(); rows > 0 && !table.columns.empty(); --rows) {
            std::vector<Cell>& row = table.rows.emplace_back();
            while (row.size() < table.columns.size()) row.push_back(take_cell(wire));
        }
    }
    for (auto left = wire.take<uint64_t>(); left > 0; --left) {
        Image image{wire.take_text(), wire.take<uint64_t>(), wire.take<uint64_t>()};
        const ByteView pixels = wire.take_raw(image.height * image.width);
        image.pixels.assign(pixels.begin(), pixels.end());
        results.images.push_back(std::move(image));
    }
    return results;
}

}  // namespace simeck
