#include "container/hdf5/container_parser.hpp"

#include "container/hdf5/tables.hpp"
#include "container/search.hpp"
#include "core/base/text.hpp"

namespace simeck::hdf5 {

void parse_untrusted(bool is_container, const std::string& path, const MoreTime& more_time,
                     WireWriter& answer) {
    // HDF5 also looks for its signature after a user block, which a container never has.
    std::array<uint8_t, 8> signature{};
    const File input(path, O_RDONLY);
    const bool starts_as_hdf5 = input.read_at(0, signature) == signature.size() &&
                                text_of(signature) == "\x89HDF\r\n\x1a\n";
    try {
        if (is_container) return answer.put(parse_container(path, more_time));
        more_time(20);
        const Handle access = file_access();
        const Results found = read_results(Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access)));
        answer.put(found.fields, found.tables, found.images);
    } catch (const Failure& failure) {
        // An absurd offset in the file can cause only these.
        const int number = failure.error_number();
        if (number != 0 && number != EINVAL && number != EOVERFLOW && number != EFAULT)
            throw system_error("read", path, number);
        if (!starts_as_hdf5 && has_traces_of_container(input)) {
            throw Error(ErrorKind::damaged,
                        quote(path) + " is damaged: it has parts of a container, but not its start",
                        "restore it from another copy, or unpack it if it is an archive");
        }
        if (!starts_as_hdf5) {
            throw Error(
                ErrorKind::damaged, quote(path) + " is not an HDF5 file",
                "give a file that simeck-mpi wrote; if this was one, restore it from another copy");
        }
        throw Error(ErrorKind::damaged, quote(path) + " is damaged: " + failure.what(),
                    "restore it from another copy");
    }
}

}  // namespace simeck::hdf5
