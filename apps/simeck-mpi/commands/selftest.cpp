#include <fmt/core.h>

#include "command.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/engine/engine.hpp"
#include "study/text_table.hpp"
#include "system/machine/host.hpp"

namespace simeck {
namespace {

class Selftest : public Command {
public:
    Description describe() override {
        return {.name = "selftest",
                .summary = "Check every kernel that this CPU can run against known answers",
                .details = "Under a launcher every rank tests its own CPU. A failure exits 1.",
                .examples = {"simeck-mpi selftest", "srun --mpi=pmix -N 4 simeck-mpi selftest -q"},
                .ranks = Ranks::all};
    }

    void run(Session& session) override {
        Table kernels{"kernels"};
        uint64_t failures = 0;
        for (const Cipher& cipher : ciphers()) {
            for (const KernelChoice choice : runnable_kernels(cipher)) {
                const bool ok = Engine(cipher, choice).passes_known_answers();
                failures += ok ? 0 : 1;
                kernels.add({{"cipher", cipher.name},
                             {"kernel", name_of(choice.kernel)},
                             {"isa", name_of(choice.isa)},
                             {"ok", ok}});
            }
        }
        Console& console = session.console;
        console.json({.tables = {kernels}});
        if (!console.flags.quiet) console.print(to_text(kernels));
        if (failures > 0) {
            throw Error(ErrorKind::defect,
                        fmt::format("{} gave wrong answers on {}", count_of(failures, "kernel"),
                                    escape(host_name())),
                        "do not use this build on that machine; please report it");
        }
        session.world.barrier();
        console.summarize(
            fmt::format("all {} kernels gave the known answers", kernels.rows.size()));
    }
};

const Listed<Selftest> listed_selftest(16);

}  // namespace
}  // namespace simeck
