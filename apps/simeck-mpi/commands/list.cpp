#include "command.hpp"
#include "container/open.hpp"
#include "core/base/text.hpp"
#include "jobs/file_hashes.hpp"
#include "listing.hpp"
#include "options/key_options.hpp"
#include "options/run_options.hpp"
#include "options/selection_options.hpp"
#include "options/signature_options.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

class List : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"CONTAINER", "", "A container that holds a tree", &input_, true}};
        keys_.declare(options);
        signed_by_.declare(options);
        choice_.declare(options);
        excludes_.declare(options);
        options.push_back(
            {"--null", "", "Print only the exact paths, each ended by a NUL", &null_});
        options.push_back(
            {"--volumes", "", "Print the volumes of a set that hold these entries", &volumes_});
        options.push_back(
            {"--sha256", "", "Read the files, and print their hashes as sha256sum does", &hashes_});
        run_.declare_threads(options);
        return {
            .name = "list",
            .task = UserTask::read,
            .summary = "Show the entries of an encrypted directory",
            .details =
                "Without --sha256 it reads only the index. Controls and bytes that are not UTF-8 "
                "show as \\xNN, which --only takes as it is.",
            .examples = {"simeck-mpi list study.h5 -k my.key",
                         "simeck-mpi list study.h5 -k my.key --only raw --include '*.csv' --null",
                         "simeck-mpi list study.h5 -k my.key --sha256 > SHA256SUMS",
                         "simeck-mpi list project.set -k lab --only raw/run7.h5 --volumes"},
            .options = options};
    }

    void run(Session& session) override {
        if (null_ && session.console.flags.json) {
            throw Error(ErrorKind::usage, "--null and --json are two forms of the listing",
                        "pass one of them");
        }
        if (volumes_ && hashes_) {
            throw Error(ErrorKind::usage, "--volumes and --sha256 are two different listings",
                        "pass one of them");
        }
        const Choice choice = choice_.load(excludes_.load(session));
        const std::vector<Credential> keys = keys_.load(session);
        show(session,
             open_container(input_, keys, session.console, signed_by_.load(session, input_)),
             choice);
        signed_by_.confirm(session.console);
    }

private:
    void show(Session& session, const ChunkStore& container, const Choice& choice) const {
        if (volumes_ && !container.layout().has_volumes()) {
            throw Error(ErrorKind::usage, quote(input_) + " is one file, and has no volumes",
                        "leave out --volumes");
        }
        if (volumes_ && !container.header().is_tree && !choice.has_rules())
            return show_volumes(session.console, container,
                                RangeMap({0, container.header().data_bytes}));
        if (hashes_ && !container.header().is_tree && !choice.has_rules())
            return show_hash_of_file(session, container);
        if (!container.header().is_tree) {
            throw Error(ErrorKind::usage,
                        quote(input_) + " holds a single file, which has no entries",
                        "'simeck-mpi info' shows its size");
        }
        const Tree tree = container.read_tree().value();
        const std::vector<bool> chosen = mark_chosen(tree, choice, session.console);
        const Subtree part = choice.has_rules() || tree.left_out_count() > 0
                                 ? take_subtree(tree, chosen)
                                 : Subtree{.ranges = RangeMap({0, tree.data_bytes()})};
        if (volumes_)
            return show_volumes(session.console, container, take_subtree(tree, chosen).ranges);
        const auto hashes =
            hashes_ ? hashes_of(session, container, tree, chosen) : std::vector<Digest>();
        container.warn_of_detours(session.console);
        show_entries(
            session.console, tree, chosen,
            {{{"bytes", part.ranges.bytes()}}, {list_left_out(session.console, part.left_out)}},
            style(), hashes);
    }

    [[nodiscard]] ListStyle style() const {
        return null_ ? ListStyle::exact_names : ListStyle::long_lines;
    }

    /// The hashes, indexed by entry. A file that several hard links share is read once.
    std::vector<Digest> hashes_of(Session& session, const ChunkStore& container, const Tree& tree,
                                  const std::vector<bool>& chosen) const {
        std::vector<bool> is_seen(tree.size());
        std::vector<EntryId> ids;
        std::vector<Range> files;
        for (EntryId id = 0; id < tree.size(); ++id) {
            const EntryId file = tree.holder(id);
            if (!chosen[id] || tree[file].kind != EntryKind::file || is_seen[file]) continue;
            is_seen[file] = true;
            ids.push_back(file);
            files.push_back(tree.data_of(file));
        }
        const std::vector<Digest> found = hash_files(container, files, run_.threads_alone(session));
        std::vector<Digest> hashes(tree.size());
        for (size_t i = 0; i < ids.size(); ++i) hashes[ids[i]] = found[i];
        return hashes;
    }

    /// The file is listed under the name that `decrypt` would give it.
    void show_hash_of_file(Session& session, const ChunkStore& container) const {
        const uint64_t size = container.header().data_bytes;
        const Digest hash = hash_files(container, {{0, size}}, 1)[0];
        const std::string name = without_container_suffix(name_in_folder(tidy_path(input_)));
        container.warn_of_detours(session.console);
        session.console.json({{{"bytes", size}, {"sha256", to_hex(hash)}}});
        session.console.print(hash_line(hash, name, style()));
    }

    void show_volumes(Console& console, const ChunkStore& container, const RangeMap& ranges) const {
        const std::set<FileId> volumes =
            container.volumes_of(ranges.chunks(container.header().chunk_size));
        container.warn_of_detours(console);
        std::vector<std::string> names;
        names.reserve(volumes.size());
        for (const FileId volume : volumes) names.push_back(volume.name());
        console.begin_listing();
        console.json("volumes", names);
        for (const std::string& name : names) console.print(name + (null_ ? '\0' : '\n'));
    }

    std::string input_;
    bool volumes_ = false;
    bool hashes_ = false;
    bool null_ = false;
    RunOptions run_;
    SignedByOption signed_by_;
    ChoiceOptions choice_;
    ExcludeOptions excludes_;
    KeyOptions keys_{KeyOptions::Purpose::open};
};

const Listed<List> listed_list(7);

}  // namespace
}  // namespace simeck
