#include "jobs/decrypt.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "jobs/resume/work_folder.hpp"
#include "jobs/resume/finished.hpp"
#include "jobs/sharing.hpp"
#include "jobs/streams/files.hpp"
#include "system/paths.hpp"
#include "trees/attributes.hpp"
#include "trees/changes.hpp"
#include "trees/failures.hpp"
#include "trees/restore.hpp"
#include "trees/tree_streams.hpp"

namespace simeck {
namespace {

void require_inside(Range range, uint64_t length, const std::string& name) {
    if (range.first <= length && range.count <= length - range.first) return;
    throw Error(ErrorKind::usage,
                fmt::format("the range {}:{} goes past the end of {}", range.first, range.count,
                            quote(name)),
                fmt::format("it holds {} bytes", length));
}

void check_request(const Job& job, const DecryptRequest& request, const Header& header) {
    if (job.is_root()) refuse_overwriting(request.output, request.input, "input");
    if (request.salvage && job.options.resume) {
        throw Error(ErrorKind::usage, "a salvage cannot be resumed", "leave out --resume");
    }
    if (!header.is_tree && request.range)
        require_inside(*request.range, header.data_bytes, request.input);
}

/// Where the one file that a pipe is to get lies in the data stream.
Range member_for_pipe(const Tree& tree, const DecryptRequest& request) {
    const Choice& choice = request.choice;
    if (choice.only.size() != 1 || !choice.includes.empty() || !choice.excludes.empty()) {
        throw Error(ErrorKind::usage,
                    quote(request.input) + " holds a tree, which cannot go to a pipe",
                    "give a new directory with -o, or choose one file with --only");
    }
    const EntryId id = tree.holder(find_entry(tree, choice.only[0]));
    if (tree[id].kind != EntryKind::file) {
        throw Error(ErrorKind::usage,
                    fmt::format("{} is a {}, which cannot go to a pipe", quote(choice.only[0]),
                                name_of(tree[id].kind)),
                    "give a new directory with -o, or choose a file that 'simeck-mpi list' shows");
    }
    const Range range = request.range.value_or(Range{0, tree[id].size});
    require_inside(range, tree[id].size, choice.only[0]);
    return {tree.data_of(id).first + range.first, range.count};
}

class Decryption {
public:
    Decryption(const Job& job, const DecryptRequest& request, SharedContainer& container,
               std::optional<Tree> tree, Destination& destination, Checkpoints& checkpoints)
        : job_(job),
          request_(request),
          container_(container),
          destination_(destination),
          checkpoints_(checkpoints),
          is_tree_(tree.has_value() && container.header().is_tree),
          whole_tree_(std::move(tree)) {}

    Findings run() {
        path_ = choose_data_path(job_, {{container_.path()},
                                        destination_.claim_path(),
                                        destination_.is_stored() && (is_tree_ || request_.range)});
        choose_part();
        if (finds_finished(job_, destination_, [&] { return is_output_whole(); })) {
            // The run that made it may have been killed just after it gave the name.
            if (job_.is_root() && is_tree_) give_top_its_mode();
            return findings_;
        }

        SharedContainer::Reading reading{.stage = "decrypting",
                                         .path = path_,
                                         .ranges = part_.ranges,
                                         .sync = job_.options.sync};
        if (job_.is_root() && destination_.is_stored()) prepare(reading);
        rules_ = job_.world.broadcast_value(rules_);
        const Zeros zeros = job_.world.broadcast_value(
            job_.is_root() && reserves_space() ? Zeros::punched : Zeros::skipped);
        std::optional<TreeFiles> files;
        std::unique_ptr<Sink> sink;
        job_.on_file_ranks(path_, [&](World& ranks) {
            if (!is_tree_ || !destination_.is_stored()) {
                sink = destination_.open_sink(part_.ranges.bytes(), 0, zeros);
                return;
            }
            make_tree(ranks, files);
            sink = std::make_unique<TreeSink>(part_.tree, destination_.data_path(),
                                              destination_.claim_path(), job_.threads(),
                                              job_.caching(part_.ranges.bytes()));
        });
        reading.sink = sink.get();
        findings_.comparison.summary = container_.read_data(reading);
        if (job_.is_root() && files && job_.options.sync) save_long_job(reading.hooks);

        job_.on_file_ranks(path_, [&](World& ranks) {
            if (!files) return;
            findings_.unrestored =
                finish_entries({ranks, job_.threads()}, *files, rules_, job_.reporter);
            if (job_.options.sync) sink->sync();
        });
        sink.reset();
        const auto given =
            job_.is_root() && has_file_attributes() ? restore_file_attributes() : std::nullopt;
        destination_.commit();
        if (given && status_of(request_.output).value_or(*given).mode != given->mode) {
            findings_.unrestored.push_back(
                {request_.output, "mode, since the file that it replaced let fewer in"});
        }
        if (job_.is_root()) wrap_up();
        return findings_;
    }

private:
    [[nodiscard]] bool has_file_attributes() const { return !is_tree_ && whole_tree_; }

    /// What the file then is, if it got them.
    std::optional<FileStatus> restore_file_attributes() {
        if (destination_.is_stored() && !request_.range) {
            findings_.unrestored = finish_file(destination_.data_path(), request_.output,
                                               *whole_tree_, rules_, job_.reporter);
            return status_of(destination_.data_path());
        }
        const Attributes stored = access_in(*whole_tree_, 1).attributes;
        if (destination_.kind() != Destination::Kind::nowhere && request_.gives_attributes &&
            (stored.keeping == Keeping::archive || !stored.extended.empty()))
            job_.reporter.note("the stored owner and attributes go only to a whole file");
        return {};
    }

    void choose_part() {
        if (!is_tree_) {
            part_.ranges =
                RangeMap(request_.range.value_or(Range{0, container_.header().data_bytes}));
            return;
        }
        if (job_.is_root() && request_.salvage) {
            chosen_ = mark_chosen(*whole_tree_, request_.choice, job_.reporter);
            part_ = take_subtree(*whole_tree_, chosen_);
        } else if (job_.is_root()) {
            part_ = choose_subtree(std::move(*whole_tree_), request_.choice, job_.reporter);
        }
        job_.on_file_ranks(path_, [&](World& ranks) { part_.ranges.share(ranks); });
    }

    bool is_output_whole() {
        const InputKind kind = classify_inputs(job_, {request_.output});
        if (kind != (is_tree_ ? InputKind::directory : InputKind::file)) return false;
        const std::string output = job_.share_path(request_.output);
        const Comparison found =
            is_tree_ ? compare_with_tree(job_, container_, path_, part_,
                                         {.paths = {output},
                                          .selection = {.keeping = Keeping::group},
                                          .is_restored = true})
                     : compare_with_file(job_, container_, path_, part_.ranges, output);
        Summary& summary = findings_.comparison.summary = found.summary;
        summary.resumed_bytes = summary.bytes;
        summary.was_finished = true;
        summary.left_out = part_.left_out;
        return found.differences.empty();
    }

    [[nodiscard]] Digest fingerprint() const {
        Sha256 hash;
        container_.add_part_to(hash, part_.ranges);
        if (request_.choice.has_rules()) hash.add(tree_fingerprint(part_.tree));
        return hash.finish();
    }

    /// On rank 0: makes the output, or finds an earlier run's.
    void prepare(SharedContainer::Reading& reading) {
        const ResumeRecord record{.header = container_.header(), .fingerprint = fingerprint()};
        Secret file_key = container_.reader().file_key();
        const auto saved = checkpoints_.load({record}, file_key);
        const std::string& data = destination_.data_path();
        if (saved) {
            reading.chunks_done = saved->chunks_done;
            if (has_file_attributes()) chmod(data.c_str(), 0600);
            if (!is_tree_ && status_of(data).value().size != part_.ranges.bytes()) {
                throw Error(ErrorKind::damaged, "the unfinished " + quote(data) + " was cut short",
                            Cure::start_again);
            }
        } else {
            destination_.start_afresh();
            if (is_tree_) {
                if (mkdir(data.c_str(), 0700) != 0) throw system_error("create", data);
            } else {
                create_file();
            }
        }
        rules_ = {
            .keeps_top = is_tree_ && destination_.take_over_directory(access_in(part_.tree, 0)),
            .is_resumed = saved.has_value(),
            .sync = job_.options.sync,
            .drops_pages = job_.caching(part_.ranges.bytes()) != Caching::usual,
            .gives_attributes = request_.gives_attributes};
        checkpoints_.begin(record, file_key, reading.hooks);
    }

    /// What a salvage has lost stays a hole. So may most of a file that is far larger than its
    /// container.
    [[nodiscard]] bool reserves_space() const {
        return !request_.salvage && part_.ranges.bytes() / 16 <= container_.reader().file().size();
    }

    void create_file() {
        const uint64_t size = part_.ranges.bytes();
        bool reserves = reserves_space();
        try {
            if (!request_.salvage) destination_.pending().require_space(size);
        } catch (const Error&) {
            if (!container_.looks_sparse(request_.range.value_or(Range{0, size}))) throw;
            reserves = false;
        }
        destination_.create_file(reserves ? size : 0, 0600);
        if (reserves) return;
        File file(destination_.data_path(), O_WRONLY);
        file.resize(size);
        file.close();
    }

    void make_tree(World& ranks, std::optional<TreeFiles>& files) {
        const Team team{ranks, job_.threads()};
        files.emplace(part_.tree, TreeRoots{{destination_.data_path()}}, job_.threads());
        if (rules_.is_resumed) return reopen_entries(team, *files);
        for (;;) {
            const std::vector<Refusal> refusals = make_entries(team, *files);
            files->close();
            if (ranks.broadcast_value(refusals.empty())) return;
            if (job_.is_root()) go_on_without(refusals, files->top());
            part_.ranges.share(ranks);
        }
    }

    /// Throws unless it is a salvage, which starts again: a hard link may now have to be the file.
    void go_on_without(const std::vector<Refusal>& refusals, const File& top) {
        std::vector<Error> errors;
        errors.reserve(refusals.size());
        for (const Refusal refusal : refusals) errors.push_back(refusal_error(part_.tree, refusal));
        if (!request_.salvage) {
            std::stable_partition(errors.begin(), errors.end(),
                                  std::mem_fn(&Error::is_from_system));
            throw_all(errors, "cannot be restored here", job_.reporter);
        }
        for (size_t i = 0; i < refusals.size(); ++i) {
            const std::string path = part_.tree.path(refusals[i].id);
            findings_.refused.emplace_back(path, errors[i]);
            chosen_[whole_tree_->find(path).value()] = false;
        }
        for (EntryId id = 1; id < chosen_.size(); ++id)
            chosen_[id] = chosen_[id] && chosen_[(*whole_tree_)[id].parent];
        part_ = take_subtree(*whole_tree_, chosen_);
        for (const std::string& name : top.names()) remove_all(top.path_inside(name));
    }

    /// Setting modes and times is slow for many files, and a kill during it should lose no data.
    void save_long_job(const CoordinatorHooks& hooks) {
        if (hooks.since_start.seconds() < hooks.checkpoint_every_s / 2) return;
        uint64_t chunks = 0;
        for (const Range run : part_.ranges.chunks(container_.header().chunk_size))
            chunks += run.count;
        checkpoints_.save(chunks);
    }

    void wrap_up() {
        Damage damage = container_.damage();
        // A cut that took only the spare has had its warning.
        if (container_.header().version > 1 && damage.data.empty() && damage.index.empty())
            damage.cut_short = false;
        if (!damage.any()) container_.reader().warn_if_spare_was_needed(job_.reporter);
        findings_.note_damage(damage, part_);
        if (!is_tree_) return;
        findings_.comparison.summary.entries = part_.tree.size() - 1;
        if (destination_.is_stored() && !rules_.keeps_top) give_top_its_mode();
    }

    /// Its owner had every right until now, since a directory cannot be renamed without them.
    void give_top_its_mode() {
        const unsigned owners_rights = part_.tree[0].mode & 0700;
        if (owners_rights == 0700) return;
        const File top(destination_.pending().final_path(), O_RDONLY | O_DIRECTORY);
        fchmod(top.descriptor(), (top.status().mode & 07077) | owners_rights);
        if (job_.options.sync) top.sync();
    }

    const Job& job_;
    const DecryptRequest& request_;
    SharedContainer& container_;
    Destination& destination_;
    Checkpoints& checkpoints_;
    bool is_tree_;
    /// On rank 0. Of a tree, only a salvage keeps these two.
    std::optional<Tree> whole_tree_;
    std::vector<bool> chosen_;
    FinishRules rules_;
    DataPath path_ = DataPath::shared;
    Subtree part_;
    Findings findings_;
};

}  // namespace

Findings decrypt(const Job& job, DecryptRequest request) {
    SharedContainer container(job, request.input, request.keys,
                              request.salvage ? OnDamage::salvage : OnDamage::stop);
    check_request(job, request, container.header());
    require_tree_for(request.choice, container);
    const Header& header = container.header();
    std::optional<Tree> tree = header.has_index() ? container.read_tree() : std::nullopt;
    if (header.is_tree && !tree) {
        job.reporter.warn(std::string("the index is damaged, so the output is one file: every "
                                      "file's bytes, end to end") +
                          (request.choice.has_rules() ? ", whatever was chosen" : ""));
    }

    Destination destination(job, request.output, header.is_tree && tree);
    if (header.is_tree && tree && destination.kind() == Destination::Kind::pipe) {
        request.range = member_for_pipe(*tree, request);
        tree.reset();
    } else if (header.is_tree && request.range) {
        throw Error(ErrorKind::usage, quote(request.input) + " holds a tree, which has no --range",
                    "restore part of it with --only PATH, or a part of one file with -o - as well");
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
