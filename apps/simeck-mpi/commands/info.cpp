#include <fmt/core.h>

#include "command.hpp"
#include "container/hdf5/results_file.hpp"
#include "container/open.hpp"
#include "container/search.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/keys/key_text.hpp"
#include "core/keys/ssh_signing.hpp"
#include "options/key_options.hpp"
#include "options/user_files.hpp"
#include "protection.hpp"
#include "study/text_table.hpp"

namespace simeck {
namespace {

class Info : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"CONTAINER", "", "A container, or a file of keys", &input_, true}};
        keys_.declare(options);
        return {.name = "info",
                .task = UserTask::read,
                .summary =
                    "Show a container's cipher, size, parity, keys and timing, or a key file's ids",
                .details =
                    "It needs no key, so nothing shown here is authenticated: 'verify' does that. "
                    "With a key it also shows the holders' names. "
                    "A key file's ids are those of the slots that it opens.",
                .examples = {"simeck-mpi info scan.h5", "simeck-mpi info scan.h5 -k my.key --json",
                             "simeck-mpi info team.pub"},
                .options = options};
    }

    void run(Session& session) override {
        if (!is_typed_public_key(input_)) refuse_key_as_name(input_);
        if (!looks_like_keys()) return show_container(session);
        if (keys_.are_given()) {
            throw Error(ErrorKind::usage, quote(input_) + " holds keys, and takes no key to open",
                        "leave the key out; a protected one takes --key-passphrase-file");
        }
        Table keys{"keys"};
        for (const Credential& key :
             keys_.reader().read(session, input_, /*all_must_count=*/false).keys) {
            keys.add({{"kind", key->kind().name},
                      {"id", to_hex(key->id())},
                      {"secret", key->can_open()},
                      {"name", key->name()}});
        }
        keys_.reader().finish(session);
        session.console.json({{{"content", "keys"}}, {keys}});
        session.console.print(to_text(keys));
    }

private:
    [[nodiscard]] bool looks_like_keys() const {
        if (is_typed_public_key(input_)) return true;
        const auto status = status_of(input_);
        if (input_ == "-" || (status && status->is_stream())) return true;
        if (!status || !status->is_file() || status->size > largest_key_file) return false;
        const Secret file = read_small_file(input_, largest_key_file);
        if (text_of(file).starts_with("\x89HDF") || has_traces_of_container(File(input_, O_RDONLY)))
            return false;
        if (text_of(decode_text(file)).find("-----BEGIN ") != std::string_view::npos ||
            !foreign_key_format(file).empty()) {
            return true;
        }
        try {
            parse_key_file(file, input_);
            return true;
        } catch (const Error&) {
            return false;
        }
    }

    void show_container(Session& session) {
        if (!keys_.are_given()) keys_.reader().finish(session);
        const auto keys = keys_.are_given() ? keys_.load(session) : std::vector<Credential>();
        const StoredContainer container = inspect_container(input_, session.console);
        const auto& [files, layout] = container;
        const Secret file_key = keys.empty() ? Secret() : unlock_container(layout, keys, input_);
        const uint64_t size =
            layout.has_volumes() ? layout.stored_bytes() : files->main_file().size();
        const Header& header = layout.header;
        const double ratio = static_cast<double>(header.data_bytes) / static_cast<double>(size);
        Results results{{{"version", header.version},
                         {"cipher", header.cipher->name},
                         {"chunk_size", header.chunk_size},
                         {"content", header.content()},
                         {"bytes", header.data_bytes},
                         {"compression", header.compression()},
                         {"container_bytes", size},
                         {"ratio", ratio}},
                        {slot_table(layout.slots, file_key)}};
        Console& console = session.console;
        add_protection(results.fields, layout);
        const std::string trust = add_trust(results.fields, container);
        add_optional_tables(results, console);
        console.json(results);
        console.print(
            fmt::format("version     {}\ncipher      {}{}\nchunk size  {}\n"
                        "content     {}\nsize        {} ({} bytes)\n",
                        header.version, header.cipher->name,
                        header.cipher->is_weak() ? " (weak)" : "", format_size(header.chunk_size),
                        header.content(), format_size(header.data_bytes), header.data_bytes));
        if (header.is_compressed) {
            console.print(
                fmt::format("compressed  zstd, to {} (ratio {:.2f})\n", format_size(size), ratio));
        }
        console.print(protection_lines(layout) + trust);
        for (const Table& table : results.tables) {
            console.print("\n" + table.name + "\n" + to_text(table));
        }
    }

    /// Adds how strong its keys are and whether it claims a signer, and gives that as lines.
    static std::string add_trust(Record& fields, const StoredContainer& container) {
        const auto& [files, layout] = container;
        const bool is_signed = layout.packaging().is_signed;
        std::string claim;
        if (is_signed) {
            Recovery recovery(&layout.descriptor.value(), {files.get()});
            const auto signature = Signature::read(recovery, layout.descriptor.value());
            claim = signature ? claimed_fingerprint(signature->text) : "";
        }
        const bool resists = is_post_quantum(layout.slots);
        fields.insert(
            fields.end(),
            {{"post_quantum", resists}, {"has_signature", is_signed}, {"unchecked_signer", claim}});
        return fmt::format(
            "key slots   {}\nsignature   {}\n",
            resists ? "post-quantum" : "not post-quantum: one is for a classical public key",
            !is_signed      ? "none"
            : claim.empty() ? "damaged"
                            : "not checked; it claims the key " + claim +
                                  ", which only 'verify --signed-by' can prove");
    }

    void add_optional_tables(Results& results, Console& console) const {
        try {
            const Results stored = read_results(input_, console);
            for (const char* name : {"timing", "speedup"}) {
                if (const Table* table = stored.table(name)) results.tables.push_back(*table);
            }
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::damaged && !is_bad_sector(error)) throw;
            console.warn(
                std::string("its tables cannot be read, but decrypting does not need them: ") +
                error.what());
        }
    }

    std::string input_;
    KeyOptions keys_{KeyOptions::Purpose::open};
};

const Listed<Info> listed_info(6);

}  // namespace
}  // namespace simeck
