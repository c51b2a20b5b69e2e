#include "jobs/resume/record_file.hpp"

#include <cstdio>

#include <tuple>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "system/file.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

constexpr uint64_t largest_record = 256 * MiB;

std::optional<std::string> find_other_flags(const ResumeRecord& saved, const ResumeRecord& now) {
    if (saved.encrypting != now.encrypting) return "it was started by another command";
    if (now.encrypting && saved.header.cipher != now.header.cipher) {
        return fmt::format("it was started with --cipher {}", saved.header.cipher->name);
    }
    if (now.encrypting && saved.header.chunk_size != now.header.chunk_size) {
        return fmt::format("it was started with --chunk-size {}", saved.header.chunk_size);
    }
    for (const auto& [then, asked, flag] :
         {std::tuple(saved.header.is_compressed, now.header.is_compressed, "--compress"),
          std::tuple(saved.keeping == Keeping::archive, now.keeping == Keeping::archive,
                     "--archive"),
          std::tuple(saved.keeping == Keeping::group, now.keeping == Keeping::group,
                     "--no-attributes"),
          std::tuple(saved.packaging.is_signed, now.packaging.is_signed, "--sign"),
          std::tuple(saved.keeps_going, now.keeps_going, "--keep-going")}) {
        if (now.encrypting && then != asked)
            return fmt::format("it was started {} {}", then ? "with" : "without", flag);
    }
    if (saved.packaging != now.packaging)
        return "it was started with another --parity, --parity-volumes or --volume-size";
    return {};
}

bool has_same_input(const ResumeRecord& saved, const ResumingJob& job) {
    return saved.header == job.now.header && saved.fingerprint == job.now.fingerprint;
}

}  // namespace

void save_record(const std::string& folder, const ResumeRecord& record, ByteView file_key) {
    const std::string draft = folder + "/resume.new";
    remove_all(draft);
    write_new_file(draft, record.encode(file_key), 0600, /*sync=*/true);
    if (std::rename(draft.c_str(), (folder + "/resume").c_str()) != 0)
        throw system_error("rename", draft);
    sync_directory(folder);
    sync_directory(folder_of(folder));
}

bool has_outdated_record(const std::string& folder) {
    Bytes start(16);
    start.resize(File(folder + "/resume", O_RDONLY).read_at(0, start));
    return text_of(start) == "simeck-resume/1\n" || text_of(start) == "simeck-resume/2\n";
}

Secret recorded_file_key(const std::string& folder, const Credential& key) {
    const Secret file = read_small_file(folder + "/resume", largest_record);
    return open_slots(ResumeRecord::decode(file).slots, {&key, 1}, folder);
}

ResumeRecord load_record(const std::string& folder, const ResumingJob& job, Secret& file_key) {
    const std::string path = folder + "/resume";
    const Error damaged(ErrorKind::damaged, "the resume record " + quote(path) + " is damaged",
                        Cure::start_again);
    Secret file;
    ResumeRecord saved;
    try {
        file = read_small_file(path, largest_record);
        saved = ResumeRecord::decode(file);
    } catch (const Error& error) {
        throw Error(error.is_from_system() || error.kind() == ErrorKind::stopped ? error : damaged);
    }
    const bool own_key = file_key.empty() && saved.encrypting;
    if (own_key) file_key = open_slots(saved.slots, job.keys, folder);
    const bool authentic = !file_key.empty() && ResumeRecord::is_authentic(file, file_key);
    // Another job's record is under another key, which is no sign of damage.
    auto mismatch = find_other_flags(saved, job.now);
    if (authentic && !mismatch && job.reconcile) job.reconcile(saved, file_key);
    if (!mismatch && !has_same_input(saved, job))
        mismatch = "the input, or the part of it that is asked for, has changed";
    if (!authentic && (own_key || !mismatch)) throw Error(damaged);
    if (mismatch) {
        throw Error(ErrorKind::usage,
                    "cannot resume the work in " + quote(folder) + ": " + *mismatch,
                    Cure::start_again);
    }
    return saved;
}

}  // namespace simeck
