#pragma once

#include "container/codec.hpp"
#include "container/writing/finish.hpp"
#include "jobs/destination.hpp"
#include "jobs/encrypt.hpp"

namespace simeck {

/// The container that an encryption makes, from an input that is open. Every call is collective.
class NewContainer {
public:
    /// Lays the container out in the work folder, or finds there what an earlier run of this job
    /// left.
    NewContainer(const Job& job, const EncryptRequest& request, const EncryptPlan& plan,
                 Input& input, Destination& destination, DataPath path);

    /// Whether --verify was given, or the input may have changed unseen between two runs.
    [[nodiscard]] bool needs_verifying() const { return start_.needs_verifying; }

    /// Encrypts and syncs all of the data that is not yet there.
    Summary write_data();
    /// Adds the index, the tables and any parity, and so makes it whole.
    void finish(const Summary& summary);
    /// Reads it back from the storage, and settles the input. Throws unless it holds that input.
    void verify();
    /// Adds the container's size, parity and volumes to the summary.
    void describe(Summary& summary) const;

private:
    /// What rank 0 tells every rank.
    struct Start {
        std::optional<uint64_t> data_bytes;
        uint64_t chunks_done = 0;
        uint64_t data_address = 0;
        VolumePlan volumes;
        bool needs_verifying = false;
    };
    /// What only rank 0 has, and only for an output that is stored.
    struct Draft {
        WorkFolder& folder;
        Scan& scan;
        std::unique_ptr<ContainerBuilder> writer;
        CoordinatorHooks hooks;
        Results tables;
        ContainerLayout layout;
    };

    Start start(Draft& draft);
    void describe_input(const Scan& scan, ResumeRecord& record);
    void write_structure();
    SharedContainer reopen();

    const Job& job_;
    const EncryptRequest& request_;
    const EncryptPlan& plan_;
    Input& input_;
    Destination& destination_;
    DataPath path_;
    Header header_;
    Secret file_key_;
    OnRoot<Draft> draft_;
    Start start_;
};

/// The pipeline's transform for sealing the data. The arguments must outlive it.
std::function<Transform()> sealing(const Header& header, ByteView file_key,
                                   const std::optional<Engine>& engine,
                                   int level = default_compression_level, bool hashes = false);

/// Accepts only the signature that this request makes. It is empty where that makes none.
SignatureCheck own_signature(const EncryptRequest& request);

/// With --resume, compares an output that exists with the input. If that shows the job to be done,
/// it gives the summary. Throws if the output differs and may not be replaced. Collective.
std::optional<Summary> find_finished_container(const Job& job, const EncryptRequest& request,
                                               const EncryptPlan& plan, Input& input,
                                               Destination& destination);

}  // namespace simeck
