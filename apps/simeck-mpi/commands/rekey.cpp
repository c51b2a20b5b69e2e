#include "container/rekey.hpp"

#include <fmt/core.h>

#include "command.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "options/key_options.hpp"
#include "study/text_table.hpp"

namespace simeck {
namespace {

class Rekey : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"CONTAINER", "", "What to change, in place", &request_.container, true}};
        keys_.declare(options);
        add_options(options, Topic::holders,
                    {{"--add-key", "FILE", "Let this key open it; may repeat", &additions_.keys},
                     {"--add-recipient", "FILE", "Let this public key's owner open it; may repeat",
                      &additions_.recipients},
                     {"--add-passphrase-file", "FILE", "Let this passphrase open it; may repeat",
                      &additions_.passphrases},
                     {"--allow-weak", "",
                      "Allow a weak passphrase, or a classical key beside a post-quantum one",
                      &allow_weak_},
                     {"--remove", "ID",
                      "Wipe the slot with this number, key id or name, or of the keys in this "
                      "file; may repeat",
                      &request_.remove}});
        return {
            .name = "rekey",
            .task = UserTask::share,
            .summary = "Add and remove a container's keys, without touching its data",
            .details =
                "A removed key still opens older copies, and whoever kept the file key can still "
                "read this one. To lock someone out for certain, use 'reencrypt'.",
            .examples = {"simeck-mpi rekey scan.h5 -k my.key --add-recipient alice.pub",
                         "simeck-mpi rekey scan.h5 -k old.key --add-key new.key --remove old.key"},
            .options = options,
            .stops_on_signal = true};
    }

    void run(Session& session) override {
        if (additions_.empty() && request_.remove.empty()) {
            throw Error(ErrorKind::usage, "there is nothing to change",
                        "pass --add-key, --add-recipient, --add-passphrase-file or --remove");
        }
        Console& console = session.console;
        request_.add = additions_.read(session, keys_.reader(), /*all_must_count=*/true);
        judge_new_holders(request_.add, allow_weak_);
        request_.allows_weak = allow_weak_;
        request_.remove = keys_.reader().slot_names_for(session, request_.remove);
        request_.keys = keys_.load(session);
        const RekeyOutcome outcome = rekey(request_, console);
        const Table keys = slot_table(outcome.slots, outcome.file_key);
        console.json(
            {{{"added", outcome.added}, {"removed", outcome.removed}, {"renewed", outcome.renewed}},
             {keys}});
        console.summarize(
            fmt::format("added {} and removed {}; {} now has:", count_of(outcome.added, "key"),
                        outcome.removed, quote(request_.container)));
        if (!console.flags.quiet) console.print(to_text(keys));
    }

private:
    RekeyRequest request_;
    KeyOptions keys_{KeyOptions::Purpose::open};
    KeyPaths additions_;
    bool allow_weak_ = false;
};

const Listed<Rekey> listed_rekey(9);

}  // namespace
}  // namespace simeck
