#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/format/resume_record.hpp"
#include "jobs/encrypt_request.hpp"
#include "jobs/shared_container.hpp"
#include "trees/changes.hpp"
#include "trees/subtree.hpp"

namespace simeck {

/// What is known of an input before it is opened.
struct InputOutline {
    /// What a rank must see to read it, from Job::share_paths().
    std::vector<std::string> paths;
    bool is_tree = false;
    /// Whether a later run could read it again.
    bool is_repeatable = true;
    /// Whether a container can be compared with it afterwards.
    bool is_verifiable = true;
};

/// A checkpoint of an encryption, and where more may be saved with it.
struct Checkpoint {
    const std::string& folder;
    ByteView file_key;
};

/// What is to be encrypted. Each kind is one file in this folder.
class Input {
public:
    /// The job and the request outlive it.
    Input(const Job& job, const EncryptRequest& request, InputOutline outline)
        : job_(job), request_(request), outline_(std::move(outline)) {}
    virtual ~Input() = default;

    [[nodiscard]] const InputOutline& outline() const { return outline_; }
    /// The scan of an open input. Its tree is the container's index, and is empty where there will
    /// be none.
    [[nodiscard]] const OnRoot<Scan>& scan() const { return scan_; }
    /// The bytes of an open input. It is null on a rank that touches no file.
    [[nodiscard]] virtual Source* source() = 0;
    /// Lets the input add its hooks to the pipeline's work.
    virtual void watch(Work& /*work*/) {}

    // These are collective.

    /// This must be called before the others.
    void use_path(DataPath path) { path_ = path; }
    virtual void open() = 0;
    /// Follows the reading. It throws if the input has changed, or marks in the scan what is left
    /// out.
    virtual void settle() {}
    /// Compares a new container's data with the input, and then settles. Gives rank 0 the first
    /// place that differs, such as "byte 7".
    virtual std::optional<std::string> find_mismatch(SharedContainer& container);
    /// Tells rank 0 whether an earlier job's container holds exactly this input, which is not open
    /// yet. It may throw an error that says why not.
    virtual bool is_held_by(SharedContainer& finished, Summary& summary);

    // These take the scan, and so only rank 0 can call them.

    /// The length of the data, which is unknown for a long pipe.
    [[nodiscard]] virtual std::optional<uint64_t> size(const Scan& scan) const {
        return scan.tree.data_bytes();
    }
    /// A digest that differs if the input has changed between two runs.
    [[nodiscard]] virtual Digest fingerprint(const Scan& scan) const {
        return tree_fingerprint(scan.tree);
    }
    /// Adds what it needs to a record that is about to be saved, or throws. Any thread may call it.
    virtual void save(const Scan& /*scan*/, ResumeRecord& /*record*/, Checkpoint /*checkpoint*/) {}
    virtual void restore(Scan& /*scan*/, const ResumeRecord& /*saved*/, Checkpoint /*checkpoint*/) {
    }

protected:
    /// Gives all of a container's data to the sinks of the ranks that touch files. Collective.
    Summary read_into(Sink* sink, SharedContainer& container) const;
    /// The first byte of a container's data that is not the source's. Collective.
    std::optional<uint64_t> compare_bytes(SharedContainer& container, Summary& summary);

    const Job& job_;
    const EncryptRequest& request_;
    InputOutline outline_;
    DataPath path_ = DataPath::shared;
    OnRoot<Scan> scan_{job_.world, [] { return Scan(); }};
};

// These are collective, and read nothing yet.

/// Chooses among the next four, by what the request names.
std::unique_ptr<Input> input_for(const Job& job, const EncryptRequest& request);
std::unique_ptr<Input> file_input(const Job& job, const EncryptRequest& request);
std::unique_ptr<Input> tree_input(const Job& job, const EncryptRequest& request);
std::unique_ptr<Input> pipe_input(const Job& job, const EncryptRequest& request);
std::unique_ptr<Input> command_input(const Job& job, const EncryptRequest& request);
/// A part of another container.
std::unique_ptr<Input> container_input(const Job& job, const EncryptRequest& request,
                                       SharedContainer& container, const OnRoot<Subtree>& part);

Error other_format_error();
}  // namespace simeck
