#include "jobs/rekey.hpp"

#include <fmt/core.h>

#include "commands.hpp"
#include "core/text.hpp"
#include "key_options.hpp"
#include "study/text_table.hpp"

namespace simeck {
namespace {

class Rekey : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"CONTAINER", "", "What to change, in place", &request_.container, true}};
        keys_.declare(options);
        options.insert(options.end(),
                       {{"--add-key", "FILE", "Let this key open it; may repeat", &additions_.keys},
                        {"--add-recipient", "FILE",
                         "Let this public key's owner open it; may repeat", &additions_.recipients},
                        {"--add-passphrase-file", "FILE", "Let this passphrase open it; may repeat",
                         &additions_.passphrases},
                        {"--remove", "ID", "Wipe the slot with this key id or number; may repeat",
                         &request_.remove}});
        return {
            .name = "rekey",
            .summary = "Add and remove a container's keys, without touching its data",
            .details =
                "A removed key still opens older copies, and whoever kept the file key can still "
                "read this one. To lock someone out for certain, encrypt the content anew.",
            .examples = {"simeck-mpi rekey scan.h5 -k my.key --add-recipient alice.pub",
                         "simeck-mpi rekey scan.h5 -k old.key --add-key new.key --remove 0"},
            .options = options,
            .stops_on_signal = true,
            .reads_container = true};
    }

    void run(Session& session) override {
        if (additions_.empty() && request_.remove.empty()) {
            throw Error(Exit::usage, "there is nothing to change",
                        "pass --add-key, --add-recipient, --add-passphrase-file or --remove");
        }
        Console& console = session.console;
        request_.keys = keys_.load(session);
        request_.add = additions_.read(console);
        const RekeyOutcome outcome = rekey(request_, console);
        const Table keys = slot_table(outcome.slots);
        console.json({{{"added", outcome.added}, {"removed", outcome.removed}}, {keys}});
        console.summarize(
            fmt::format("added {} and removed {}; {} now has:", count_of(outcome.added, "key"),
                        outcome.removed, quote(request_.container)));
        if (!console.flags.quiet) console.print(to_text(keys));
    }

private:
    RekeyRequest request_;
    KeyOptions keys_{KeyOptions::Purpose::open};
    KeyFiles additions_;
};

}  // namespace

std::unique_ptr<Command> rekey_command() {
    return std::make_unique<Rekey>();
}

}  // namespace simeck
