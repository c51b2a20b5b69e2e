#include "container/library/boundary.hpp"

#include <cerrno>

#include "core/base/text.hpp"

namespace simeck {
namespace {

const char* library_words_for(Cure cure) {
    switch (cure) {
        case Cure::salvage:
            return "restore it from another copy; 'simeck-mpi verify' lists all the damage";
        case Cure::resume:
            return "let the job that was making it finish";
        case Cure::make_key:
        case Cure::make_key_pair:
            return "give a file that 'simeck-mpi keygen' wrote";
        case Cure::unlock_key_file:
            return "give the key's own passphrase with it";
        case Cure::more_open_files:
            return "close some files, or raise the limit (ulimit -n)";
        case Cure::force_or_other_output:
            return "choose another name, or set force to replace it";
        case Cure::other_output:
        case Cure::other_output_even_if_forced:
        case Cure::file_as_output:
            return "choose another name for the container";
        case Cure::writable_output:
            return "choose a folder that you may write in";
        case Cure::allow_weak:
            return "allow_weak permits it, for an experiment";
        default:
            return "";
    }
}

}  // namespace

ContainerError public_error(const Error& error) {
    using Kind = ContainerError::Kind;
    const Kind kind = error.kind() == ErrorKind::usage     ? Kind::usage
                      : error.kind() == ErrorKind::no_key  ? Kind::no_key
                      : error.kind() == ErrorKind::damaged ? Kind::damaged
                                                           : Kind::system;
    std::vector<std::string> parts = {error.what(), error.advice(),
                                      library_words_for(error.cure())};
    std::erase(parts, "");
    return {kind, join(parts, "; "),
            error.cure() == Cure::force_or_other_output ? EEXIST : error.error_number()};
}

std::string plain_path(const std::filesystem::path& path) {
    if (path.native().find('\0') != std::string::npos)
        throw Error(ErrorKind::usage, "a path cannot hold a NUL");
    return path == "-" ? "./-" : path.native();
}

}  // namespace simeck
