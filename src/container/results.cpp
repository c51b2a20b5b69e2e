#include "container/results.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/text.hpp"

namespace simeck {
namespace {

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

void Results::check(const WireReader& wire) const {
    for (const Table& each : tables) {
        for (const std::vector<Cell>& row : each.rows) {
            if (row.size() != each.columns.size()) wire.fail("a table's rows differ in length");
        }
    }
    for (const Image& image : images) {
        if (image.pixels.size() != image.height * image.width) wire.fail("an image lacks pixels");
    }
}

}  // namespace simeck
