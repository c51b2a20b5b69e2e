#pragma once

// The last checkpoint, as a file in the output's work folder.

#include <functional>
#include <span>
#include <string>

#include "core/format/resume_record.hpp"

namespace simeck {

/// Replaces the record in a work folder, and syncs it.
void save_record(const std::string& folder, const ResumeRecord& record, ByteView file_key);

/// What a saved record must agree with.
struct ResumingJob {
    const ResumeRecord& now;
    /// Where the file key is not known yet, these open the record's slots.
    std::span<const Credential> keys;
    /// If set, it gets an authentic record before the inputs are compared, and may change `now`.
    std::function<void(const ResumeRecord& saved, ByteView file_key)> reconcile;
};

/// Whether the record in a work folder is one that an earlier release saved.
bool has_outdated_record(const std::string& folder);

/// The file key of the job whose record is in a work folder.
Secret recorded_file_key(const std::string& folder, const Credential& key);

/// Reads the record in a work folder, and fills `file_key` if that is empty. Throws a usage error
/// for another job's record, and a `damaged` error for one that is not authentic.
ResumeRecord load_record(const std::string& folder, const ResumingJob& job, Secret& file_key);

}  // namespace simeck
