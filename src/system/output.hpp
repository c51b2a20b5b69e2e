#pragma once

#include <optional>
#include <string>

#include "system/claim.hpp"
#include "system/file.hpp"
#include "system/reporter.hpp"

namespace simeck {

struct OutputRules {
    bool force = false;
    bool sync = true;
    bool directory = false;
    /// The caller will decide later whether an existing output may stay or go.
    bool defer_existing = false;
    bool many_hosts = false;
};

/// An output that appears whole or not at all. It grows inside a claimed work folder beside its
/// final name, and is removed with that folder unless it is committed or kept.
class PendingOutput {
public:
    PendingOutput(const std::string& path, OutputRules rules, Reporter& reporter);
    ~PendingOutput();
    PendingOutput(const PendingOutput&) = delete;
    PendingOutput& operator=(const PendingOutput&) = delete;

    [[nodiscard]] const std::string& final_path() const { return final_path_; }
    [[nodiscard]] const Claim& claim() const { return *claim_; }
    /// A path in the work folder. The output itself grows under the name "data".
    [[nodiscard]] std::string work_path(std::string_view name = "data") const;

    /// Whether something that the output would replace has its name.
    [[nodiscard]] bool is_taken() const;
    /// Throws unless the name is free, or the rules allow replacing what has it.
    void require_free() const;
    /// Throws if the file system cannot hold `size` more bytes.
    void require_space(uint64_t size) const;

    /// Removes what an earlier run left in the work folder.
    void clear();
    /// Whether the work folder outlives this object. It does until clear() or keep(false).
    void keep(bool keep) { keep_ = keep; }

    /// Gives the data its name. The caller has synced and closed it.
    void commit();

private:
    std::string shown_path_;
    std::string final_path_;
    OutputRules rules_;
    std::optional<Claim> claim_;
    bool keep_ = true;
};

/// Writes a small file whole or not at all.
void write_file(const std::string& path, ByteView content, OutputRules rules, Reporter& reporter,
                unsigned mode = 0666);

/// Throws a usage error if writing `output` would destroy `input`, under any spelling or link.
/// `role` names the input in the message, such as "input" or "key file".
void refuse_overwriting(const std::string& output, const std::string& input, std::string_view role);

}  // namespace simeck
