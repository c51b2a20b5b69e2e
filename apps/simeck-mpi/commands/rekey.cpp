#include "container/rekey.hpp"

#include <fmt/core.h>

#include "commands.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "options/key_options.hpp"
#include "study/text_table.hpp"
#include "system/file.hpp"

namespace simeck {
namespace {

/// A key's file stands for its id. What could be a number or an id is never taken for a file.
std::string slot_name_for(const std::string& name, Reporter& reporter) {
    if (to_lower(trim(name)).find_first_not_of("0123456789abcdef") == std::string::npos ||
        !status_of(name)) {
        return name;
    }
    const Secret content = read_secret_file(name, reporter);
    return to_hex(
        (is_public_key(content) ? parse_recipient(content, name) : parse_key(content, name)).id());
}

class Rekey : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"CONTAINER", "", "What to change, in place", &request_.container, true}};
        keys_.declare(options);
        options.insert(
            options.end(),
            {{"--add-key", "FILE", "Let this key open it; may repeat", &additions_.keys},
             {"--add-recipient", "FILE", "Let this public key's owner open it; may repeat",
              &additions_.recipients},
             {"--add-passphrase-file", "FILE", "Let this passphrase open it; may repeat",
              &additions_.passphrases},
             {"--remove", "ID",
              "Wipe the slot with this number or key id, or of the key in this file; may repeat",
              &request_.remove}});
        return {
            .name = "rekey",
            .summary = "Add and remove a container's keys, without touching its data",
            .details =
                "A removed key still opens older copies, and whoever kept the file key can still "
                "read this one. To lock someone out for certain, encrypt the content anew.",
            .examples = {"simeck-mpi rekey scan.h5 -k my.key --add-recipient alice.pub",
                         "simeck-mpi rekey scan.h5 -k old.key --add-key new.key --remove old.key"},
            .options = options,
            .stops_on_signal = true,
            .reads_container = true};
    }

    void run(Session& session) override {
        if (additions_.empty() && request_.remove.empty()) {
            throw Error(ErrorKind::usage, "there is nothing to change",
                        "pass --add-key, --add-recipient, --add-passphrase-file or --remove");
        }
        Console& console = session.console;
        request_.keys = keys_.load(session);
        request_.add = additions_.read(console);
        for (std::string& name : request_.remove) name = slot_name_for(name, console);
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
