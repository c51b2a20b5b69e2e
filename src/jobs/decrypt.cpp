#include "jobs/decrypt.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "jobs/resume/checkpoints.hpp"
#include "jobs/sharing.hpp"
#include "jobs/streams/file_ends.hpp"
#include "jobs/trees/restore.hpp"

namespace simeck {
namespace {

void check_request(const Job& job, const DecryptRequest& request, const Header& header) {
    if (job.is_root()) refuse_overwriting(request.output, request.input, "input");
    if (request.salvage && job.options.resume) {
        throw Error(ErrorKind::usage, "a salvage cannot be resumed", "leave out --resume");
    }
    if (header.is_tree && request.range) {
        throw Error(ErrorKind::usage, quote(request.input) + " holds a tree, which has no --range",
                    "restore part of it with --only PATH");
    }
    if (!header.is_tree && !request.only.empty()) {
        throw Error(ErrorKind::usage,
                    quote(request.input) + " holds a single file, which has no paths",
                    "leave out --only, or take part of it with --range");
    }
    const Range range = request.range.value_or(Range());
    if (range.first > header.data_bytes || range.count > header.data_bytes - range.first) {
        throw Error(ErrorKind::usage,
                    fmt::format("the range {}:{} goes past the end of {}", range.first, range.count,
                                quote(request.input)),
                    fmt::format("it holds {} bytes", header.data_bytes));
    }
}

class Decryption {
public:
    Decryption(const Job& job, const DecryptRequest& request, ContainerStreams& container,
               std::optional<Tree> tree, Destination& destination, Checkpoints& checkpoints)
        : job_(job),
          request_(request),
          container_(container),
          destination_(destination),
          checkpoints_(checkpoints),
          is_tree_(tree.has_value()),
          whole_tree_(std::move(tree)) {}

    Findings run() {
        path_ = choose_data_path(job_, {{container_.path()},
                                        destination_.claim_path(),
                                        destination_.is_stored() && (is_tree_ || request_.range)});
        choose_part();
        if (checkpoints_.finds_finished([&] { return is_output_whole(); })) return findings_;

        ContainerStreams::Reading reading{.stage = "decrypting",
                                          .path = path_,
                                          .ranges = part_.ranges,
                                          .sync = job_.options.sync};
        const bool resumes = job_.world.broadcast_value(
            job_.is_root() && destination_.is_stored() && prepare(reading));
        std::optional<TreeFiles> files;
        std::unique_ptr<Sink> sink;
        job_.on_file_ranks(path_, [&](World& ranks) {
            if (!is_tree_ || !destination_.is_stored()) {
                sink = destination_.open_sink();
                return;
            }
            files.emplace(part_.tree, destination_.data_path(), job_.threads());
            (resumes ? reopen_entries : make_entries)({ranks, job_.threads()}, *files);
            sink = std::make_unique<TreeSink>(*files, destination_.claim_path());
        });
        reading.sink = sink.get();
        findings_.comparison.summary = container_.read_data(reading);
        if (job_.is_root() && files && job_.options.sync) save_long_job(reading.hooks);
        job_.on_file_ranks(path_, [&](World& ranks) {
            if (!files) return;
            finish_entries({ranks, job_.threads()}, *files, job_.reporter);
            if (job_.options.sync) sink->sync();
        });
        sink.reset();
        destination_.commit();
        if (job_.is_root()) wrap_up();
        return findings_;
    }

private:
    void choose_part() {
        if (!is_tree_) {
            part_.ranges =
                RangeMap(request_.range.value_or(Range{0, container_.header().data_bytes}));
            return;
        }
        job_.on_file_ranks(path_, [&](World& ranks) {
            share_tree(ranks, *whole_tree_);
            part_ = choose_subtree(request_.salvage ? Tree(*whole_tree_) : std::move(*whole_tree_),
                                   request_.only);
        });
    }

    bool is_output_whole() {
        const InputKind kind = classify_input(job_, request_.output);
        if (kind != (is_tree_ ? InputKind::directory : InputKind::file)) return false;
        const std::string output = job_.share_path(request_.output);
        const Comparison found =
            is_tree_ ? compare_with_directory(job_, container_, path_, part_, output, {})
                     : compare_with_file(job_, container_, path_, part_.ranges, output);
        Summary& summary = findings_.comparison.summary = found.summary;
        summary.resumed_bytes = summary.bytes;
        summary.was_finished = true;
        return found.differences.empty();
    }

    [[nodiscard]] Digest fingerprint() const {
        Sha256 hash;
        hash.add(InputFile(container_.path()).fingerprint());
        hash.add(container_.layout().mac);
        part_.ranges.add_to(hash);
        for (const std::string& path : request_.only) {
            hash.add(bytes_of({path.c_str(), path.size() + 1}));
        }
        return hash.finish();
    }

    /// On rank 0: makes the output, or finds an earlier run's and gives true.
    bool prepare(ContainerStreams::Reading& reading) {
        const ResumeRecord record{.header = container_.header(), .fingerprint = fingerprint()};
        Secret file_key = container_.file_key();
        const auto saved = checkpoints_.load(record, file_key, {});
        const std::string& data = destination_.data_path();
        if (saved) {
            reading.chunks_done = saved->chunks_done;
            if (!is_tree_ && status_of(data).value().size != part_.ranges.bytes()) {
                throw Error(ErrorKind::damaged, "the unfinished " + quote(data) + " was cut short",
                            "run without --resume to start again");
            }
        } else {
            destination_.start_afresh();
            if (is_tree_) {
                if (mkdir(data.c_str(), 0700) != 0) throw system_error("create", data);
            } else if (request_.salvage) {
                // What is lost stays a hole, and needs no space.
                destination_.create_file({}, 0600);
                File(data, O_WRONLY).resize(part_.ranges.bytes());
            } else {
                destination_.create_file(part_.ranges.bytes(), 0600);
            }
        }
        checkpoints_.begin(record, file_key, reading.hooks);
        return saved.has_value();
    }

    /// Setting modes and times is slow for many files, and a kill during it should lose no data.
    void save_long_job(const CoordinatorHooks& hooks) {
        if (hooks.since_start.seconds() < hooks.checkpoint_every_s / 2) return;
        uint64_t chunks = 0;
        for (const Range run : part_.ranges.chunks(container_.header().chunk_size)) {
            chunks += run.count;
        }
        checkpoints_.save(chunks);
    }

    void wrap_up() {
        findings_.damage = container_.damage();
        if (!is_tree_) return;
        findings_.comparison.summary.entries = part_.tree.size() - 1;
        if (request_.salvage) {
            findings_.damaged_files = files_touching(*whole_tree_, findings_.damage.data);
            std::erase_if(findings_.damaged_files,
                          [&](const std::string& path) { return !part_.tree.find(path); });
        }
        const unsigned top_mode = restored_mode(part_.tree[0]);
        if (destination_.is_stored() && (top_mode & 0700) != 0700) {
            chmod(destination_.pending().final_path().c_str(), top_mode);
        }
    }

    const Job& job_;
    const DecryptRequest& request_;
    ContainerStreams& container_;
    Destination& destination_;
    Checkpoints& checkpoints_;
    bool is_tree_;
    std::optional<Tree> whole_tree_;
    DataPath path_ = DataPath::shared;
    Subtree part_;
    Findings findings_;
};

}  // namespace

Findings decrypt(const Job& job, const DecryptRequest& request) {
    ContainerStreams container(job, request.input, request.keys,
                               request.salvage ? OnDamage::go_on : OnDamage::stop);
    check_request(job, request, container.header());
    std::optional<Tree> tree;
    if (container.header().is_tree) {
        tree = container.read_tree();
        if (!tree) {
            job.reporter.warn(
                "the index is damaged, so the output is one file: every file's bytes, end to end");
        }
    }
    Destination destination(job, request.output, tree.has_value());
    if (tree && destination.kind() == Destination::Kind::pipe) {
        throw Error(ErrorKind::usage,
                    quote(request.input) + " holds a tree, which cannot go to a pipe",
                    "give a new directory with -o");
    }
    Checkpoints checkpoints(job, destination, !request.salvage);
    Findings findings;
    checkpoints.guard([&] {
        findings =
            Decryption(job, request, container, std::move(tree), destination, checkpoints).run();
    });
    return findings;
}

}  // namespace simeck
