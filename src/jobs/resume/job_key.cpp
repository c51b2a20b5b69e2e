#include "jobs/resume/job_key.hpp"

#include <filesystem>

#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"
#include "core/keys/key_file.hpp"
#include "core/keys/key_text.hpp"
#include "parallel/launch/launcher.hpp"
#include "system/file.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

constexpr const char* choose_folder =
    "set SIMECK_JOB_KEYS to a folder that every node mounts, outside the input and outside backups";

std::string folder_of_job_keys() {
    if (const auto chosen = environment("SIMECK_JOB_KEYS")) return *chosen;
    if (const auto state = environment("XDG_STATE_HOME")) return *state + "/simeck-mpi";
    if (const auto home = environment("HOME")) return *home + "/.local/state/simeck-mpi";
    throw Error(ErrorKind::usage, "there is no home folder to keep a job key in", choose_folder);
}

}  // namespace

JobKey::JobKey(const std::string& output) {
    std::error_code failure;
    const std::string all =
        std::filesystem::weakly_canonical(absolute_path(folder_of_job_keys()), failure);
    if (failure)
        throw system_error("find", folder_of_job_keys(), failure.value())
            .with_more_advice(choose_folder);
    // It is named after the output, so that a job which is submitted again finds it.
    const Digest name = sha256(bytes_of(true_path(output).value_or(output) + "\n"));
    path_ = tidy_path(all) + "/job-key-" + to_hex(ByteView(name).first(16)) + "/key";
}

void JobKey::require_outside(const std::vector<std::string>& inputs) const {
    for (const std::string& input : inputs) {
        if (!path_below(real_path(input).value_or(input), path_)) continue;
        throw Error(ErrorKind::usage, "the job key " + quote(path_) + " would lie inside the input",
                    choose_folder);
    }
}

Credential JobKey::load() const {
    if (!status_of(path_)) {
        throw Error(ErrorKind::no_key, "its job key " + quote(path_) + " is not there",
                    "give the keys and the SIMECK_JOB_KEYS that the job began with",
                    Cure::start_again);
    }
    return parse_key_file(read_small_file(path_, largest_key_file), path_).keys.at(0);
}

Credential JobKey::make() const {
    remove();
    const std::string own = folder_of(path_);
    std::vector<std::string> missing;
    for (std::string each = own; !status_of(each); each = folder_of(each)) missing.push_back(each);
    for (auto each = missing.rbegin(); each != missing.rend(); ++each) {
        if (mkdir(each->c_str(), 0700) != 0 && errno != EEXIST)
            throw system_error("create", *each).with_more_advice(choose_folder);
        sync_directory(folder_of(*each));
    }
    Credential key = shared_key(random_secret(key_file_bytes));
    write_new_file(path_, format_key_file(key), 0600, /*sync=*/true);
    sync_directory(own);
    return key;
}

void JobKey::remove() const {
    remove_all(folder_of(path_));
}

}  // namespace simeck
