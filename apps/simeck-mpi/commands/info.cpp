#include <fmt/core.h>

#include "command.hpp"
#include "container/hdf5/results_file.hpp"
#include "container/open.hpp"
#include "container/search.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/keys/key_text.hpp"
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
        reader_.declare(options);
        return {.name = "info",
                .task = UserTask::read,
                .summary =
                    "Show a container's cipher, size, parity, keys and timing, or a key file's ids",
                .details =
                    "It needs no key, so nothing shown here is authenticated: 'verify' does that. "
                    "A key file's ids are those of the slots that it opens.",
                .examples = {"simeck-mpi info scan.h5", "simeck-mpi info scan.h5 --json",
                             "simeck-mpi info team.pub"},
                .options = options};
    }

    void run(Session& session) override {
        if (!is_typed_public_key(input_)) refuse_key_as_name(input_);
        if (!looks_like_keys()) return show_container(session);
        Table keys{"keys"};
        for (const Credential& key : reader_.read(session, input_, /*all_must_count=*/false).keys) {
            keys.add({{"kind", key->kind().name},
                      {"id", to_hex(key->id())},
                      {"secret", key->can_open()}});
        }
        reader_.finish(session);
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

    void show_container(Session& session) const {
        reader_.finish(session);
        const auto [files, layout] = inspect_container(input_, session.console);
        const uint64_t size = layout.is_set() ? layout.stored_bytes() : files->main_file().size();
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
                        {slot_table(layout.slots)}};
        Console& console = session.console;
        add_protection(results.fields, layout);
        add_optional_tables(results, console);
        console.json(results);
        console.print(
            fmt::format("version     {}\ncipher      {}{}\nchunk size  {}\ncontent     {}\nsize    "
                        "    {} ({} bytes)\n",
                        header.version, header.cipher->name,
                        header.cipher->is_weak() ? " (weak)" : "", format_size(header.chunk_size),
                        header.content(), format_size(header.data_bytes), header.data_bytes));
        if (header.is_compressed) {
            console.print(
                fmt::format("compressed  zstd, to {} (ratio {:.2f})\n", format_size(size), ratio));
        }
        console.print(protection_lines(layout));
        for (const Table& table : results.tables) {
            console.print("\n" + table.name + "\n" + to_text(table));
        }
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
    KeyFileReader reader_;
};

const Listed<Info> listed_info(6);

}  // namespace
}  // namespace simeck
