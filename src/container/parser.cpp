#include "container/parser.hpp"

#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "core/base/phases.hpp"
#include "core/base/text.hpp"
#include "core/base/wire.hpp"
#include "system/paths.hpp"
#include "system/process/child.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

constexpr size_t head_bytes = parser_banner.size() + sizeof(uint64_t);
constexpr const char* reinstall =
    "install the whole package again: its libexec folder belongs beside its bin and lib";

/// The folder of the program or the shared library that holds this code.
std::string find_own_folder() {
    Dl_info symbol{};
    link_map* module = nullptr;
    const bool is_library = dladdr1(reinterpret_cast<void*>(&find_own_folder), &symbol,
                                    reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) != 0 &&
                            module->l_name[0] != 0;
    const std::string path = is_library ? module->l_name : "/proc/self/exe";
    return folder_of(real_path(path).value_or(path));
}

// This is found at load time, since a library's path may be relative and the working directory may
// change.
const std::string own_folder = find_own_folder();

std::optional<uint64_t> answer_length(ByteView output) {
    if (output.size() < head_bytes) return {};
    return WireReader(output.subspan(parser_banner.size())).take<uint64_t>();
}

/// Reads until the answer is whole or the parser has ended. It cannot wait for the pipe's end,
/// since a host that forks at the wrong moment keeps the pipe open.
Bytes read_answer(Child& parser, const std::string& path, Reporter& reporter) {
    Bytes output;
    std::array<uint8_t, 16 * KiB> piece{};
    const Stopwatch waited;
    for (bool told = false;
         output.size() < head_bytes + std::min(answer_length(output).value_or(0), GiB);) {
        throw_if_stopped();
        if (waited.seconds() > slow_read_s && !std::exchange(told, true))
            note_slow_read(path, reporter);
        const bool had_ended = parser.has_ended();
        pollfd request{.fd = parser.output().descriptor(), .events = POLLIN};
        const int ready = poll(&request, 1, /*milliseconds=*/had_ended ? 0 : 100);
        if (ready == 0 && had_ended) break;
        if (ready <= 0) continue;
        const ssize_t count = read(request.fd, piece.data(), piece.size());
        if (count == 0) break;
        if (count > 0) output.insert(output.end(), piece.begin(), piece.begin() + count);
    }
    return output;
}

}  // namespace

std::string helper_path(const std::string& name) {
    const std::string place = "/libexec/simeck-mpi/" + name;
    const std::string folder = name_in_folder(own_folder);
    const bool is_installed =
        !status_of(own_folder + place) && (folder == "bin" || folder == "lib");
    return (is_installed ? folder_of(own_folder) : own_folder) + place;
}

void note_slow_read(const std::string& path, Reporter& reporter) {
    reporter.note("still waiting to read " + quote(path) +
                  ", which may be on tape or a busy server");
}

std::optional<Bytes> ask_parser(const std::string& what, const std::string& path,
                                Reporter& reporter) {
    // A name such as /dev/fd/3 would mean something else to the parser.
    const bool names_descriptor = path.starts_with("/dev/") || path.starts_with("/proc/");
    const std::string program = helper_path("simeck-parse");
    if (!status_of(program))
        throw Error(ErrorKind::system, "the HDF5 parser " + quote(program) + " is missing",
                    reinstall);
    Child parser({program, what, names_descriptor ? real_path(path).value_or(path) : path},
                 Child::Role::helper);
    const Bytes output = read_answer(parser, path, reporter);

    if (!output.empty() && !text_of(output).starts_with(parser_banner)) {
        throw Error(ErrorKind::system,
                    "the HDF5 parser " + quote(program) + " is of another version", reinstall);
    }
    if (answer_length(output) != output.size() - head_bytes) {
        parser.has_ended(1);
        throw Error(
            ErrorKind::system,
            "the HDF5 parser " + quote(program) + " gave no answer about " + quote(path) +
                (parser.failure().empty() ? "" : ": it " + parser.failure()),
            "check the limits on memory and processes, and that its libraries are installed");
    }
    if (output.size() == head_bytes) return {};
    WireReader wire(ByteView(output).subspan(head_bytes));
    if (!wire.take<bool>()) throw wire.take<Error>();
    return Bytes(output.begin() + head_bytes + 1, output.end());
}

Bytes run_parser(const char* what, const File& file, Reporter& reporter) {
    const std::string& path = file.path();
    const auto require_same_file = [&] {
        if (file.status().is_same_file(status_of(path).value_or(FileStatus{}))) return;
        throw Error(ErrorKind::system, quote(path) + " was replaced while it was being opened",
                    "run the command again");
    };
    std::optional<Bytes> answer;
    try {
        answer = ask_parser(what, path, reporter);
    } catch (const Error&) {
        require_same_file();
        throw;
    }
    require_same_file();
    if (answer) return std::move(*answer);
    throw Error(ErrorKind::damaged, quote(path) + " is damaged: HDF5 could not parse it",
                "restore it from another copy");
}

}  // namespace simeck
