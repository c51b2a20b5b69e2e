#include <fmt/core.h>

#include "commands.hpp"
#include "container/hdf5/results_file.hpp"
#include "container/input.hpp"
#include "core/base/units.hpp"
#include "jobs/container_streams.hpp"
#include "options/key_options.hpp"
#include "study/text_table.hpp"

namespace simeck {
namespace {

class Info : public Command {
public:
    Description describe() override {
        return {.name = "info",
                .summary = "Show a container's cipher, size, keys and timing, without a key",
                .details = "Nothing shown here is authenticated: 'verify' does that.",
                .examples = {"simeck-mpi info scan.h5", "simeck-mpi info scan.h5 --json"},
                .options = {{"CONTAINER", "", "What to describe", &input_, true}},
                .reads_container = true};
    }

    void run(Session& session) override {
        const ContainerLayout layout = inspect_container(open_hdf5_input(input_));
        const Header& header = layout.header;
        Results results{{{"version", container_version},
                         {"cipher", header.cipher->name},
                         {"chunk_size", header.chunk_size},
                         {"content", header.content()},
                         {"bytes", header.data_bytes}},
                        {slot_table(layout.slots)}};
        Console& console = session.console;
        add_optional_tables(results, console);
        console.json(results);
        console.print(
            fmt::format("version     {}\ncipher      {}{}\nchunk size  {}\ncontent     {}\nsize    "
                        "    {} ({} bytes)\n",
                        container_version, header.cipher->name,
                        header.cipher->is_weak() ? " (weak)" : "", format_size(header.chunk_size),
                        header.content(), format_size(header.data_bytes), header.data_bytes));
        for (const Table& table : results.tables) {
            console.print("\n" + table.name + "\n" + to_text(table));
        }
    }

private:
    void add_optional_tables(Results& results, Console& console) const {
        try {
            const Results stored = read_results(input_);
            for (const char* name : {"timing", "speedup"}) {
                if (const Table* table = stored.table(name)) results.tables.push_back(*table);
            }
        } catch (const Error& error) {
            console.warn(
                std::string("its tables cannot be read, but decrypting does not need them: ") +
                error.what());
        }
    }

    std::string input_;
};

}  // namespace

std::unique_ptr<Command> info_command() {
    return std::make_unique<Info>();
}

}  // namespace simeck
