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
    /// The fingerprint as version 1.0 took it, which its stopped jobs have.
    std::function<Digest()> first_fingerprint;
    /// Where the file key is not known yet, these open the record's slots.
    std::span<const Credential> keys;
    /// If set, it gets an authentic record whose input differs, and may bring `now` into line.
    std::function<void(const ResumeRecord& saved, ByteView file_key)> reconcile;
};

/// Reads the record in a work folder, and fills `file_key` if that is empty. Throws a usage error
/// for another job's record, and a `damaged` error for one that is not authentic.
ResumeRecord load_record(const std::string& folder, const ResumingJob& job, Secret& file_key);

}  // namespace simeck
