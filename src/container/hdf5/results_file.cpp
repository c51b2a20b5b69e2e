#include "container/hdf5/results_file.hpp"

#include "container/hdf5/tables.hpp"
#include "container/open.hpp"
#include "container/parser.hpp"
#include "core/base/text.hpp"
#include "core/format/header.hpp"

namespace simeck {
namespace {

constexpr int64_t results_version = 1;

}  // namespace

ResultsFile::ResultsFile(const std::string& path, bool force, Reporter& reporter)
    : output_(path, {.force = force}, reporter) {
    output_.clear();
}

void ResultsFile::save(const Results& results) {
    const std::string path = output_.work_path();
    const auto create = [&] {
        const hdf5::Handle access = hdf5::file_access();
        hdf5::check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
        return hdf5::check(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
    };
    hdf5::write_with(path, create, [&](hid_t file) {
        hdf5::write_results(file, {{{"format", results_format}, {"version", results_version}}});
        hdf5::write_results(file, results);
    });
    File(path, O_WRONLY).sync();
    output_.commit();
}

Results read_results(const std::string& path, Reporter& reporter) {
    const Bytes answer = run_parser("results", open_hdf5_input(path), reporter);
    WireReader wire(answer);
    Results results{wire.take<Record>(), wire.take<std::vector<Table>>(),
                    wire.take<std::vector<Image>>()};
    results.check(wire);
    const Cell* format = results.field("format");
    const Cell* version = results.field("version");
    if (format == nullptr || version == nullptr ||
        (to_text(*format) != results_format && to_text(*format) != container_format)) {
        throw Error(ErrorKind::damaged,
                    quote(path) + " is an HDF5 file that simeck-mpi did not write",
                    "give a container, or the output of scale, bench or analyze");
    }
    const bool is_known =
        to_text(*format) == container_format
            ? *version >= Cell(1) && *version <= Cell(int64_t{newest_container_version})
            : *version == Cell(results_version);
    if (!is_known) {
        throw Error(ErrorKind::damaged, quote(path) + " is of a newer version",
                    "upgrade simeck-mpi");
    }
    return results;
}

}  // namespace simeck
