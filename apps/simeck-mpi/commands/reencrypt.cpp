#include "jobs/reencrypt.hpp"

#include "command.hpp"
#include "core/base/text.hpp"
#include "job_summary.hpp"
#include "options/format_options.hpp"
#include "options/key_options.hpp"
#include "options/run_options.hpp"
#include "options/selection_options.hpp"
#include "options/signature_options.hpp"

namespace simeck {
namespace {

class Reencrypt : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"CONTAINER", "", "What to read", &request_.input, true},
            {"-o,--output", "FILE", "The new container", &request_.output.output, true}};
        keys_.declare(options);
        sign_.declare(options);
        signed_by_.declare(options);
        add_options(
            options, Topic::holders,
            {{"--to-key", "FILE", "Let this key open the output; may repeat", &holders_.keys},
             {"--to-recipient", "FILE", "Let this public key's owner open it; may repeat",
              &holders_.recipients},
             {"--to-passphrase-file", "FILE", "Let this passphrase open it; may repeat",
              &holders_.passphrases},
             {"--to-holders", "",
              "Let the old container's holders open it: each public key, "
              "and each secret that is given",
              &request_.keeps_holders},
             {"--remove", "ID",
              "With --to-holders: leave out the slot with this number, key id or name, or of the "
              "keys in this file; may repeat",
              &request_.removed}});
        choice_.declare(options);
        excludes_.declare(options);
        format_.declare(options);
        run_.declare_output(options);
        run_.declare_resume(options);
        run_.declare(options);
        return {
            .name = "reencrypt",
            .task = UserTask::share,
            .summary = "Make a new container from all or part of another, under a new file key",
            .details =
                "No plaintext is written. Only the holders that are named here, or kept by "
                "--to-holders, can open the output. It names each old holder who loses access. "
                "It keeps the cipher, the compression, the parity and the attributes, "
                "unless a flag says otherwise.",
            .examples =
                {"simeck-mpi reencrypt study.h5 -k my.key --only raw -o for-bob.h5 "
                 "--to-recipient bob.pub",
                 "simeck-mpi reencrypt study.h5 -k lab -o new.h5 --to-holders --remove alice.pub",
                 "mpirun -np 4 simeck-mpi reencrypt old.h5 -k old.key -o new.h5 "
                 "--to-key new.key --compress"},
            .options = options,
            .ranks = Ranks::all,
            .stops_on_signal = true};
    }

    void run(Session& session) override {
        EncryptRequest& output = request_.output;
        if (holders_.empty() && !request_.keeps_holders) {
            throw Error(ErrorKind::usage, "nobody was named who could open the output",
                        "pass --to-holders, --to-key, --to-recipient or --to-passphrase-file");
        }
        if (!request_.removed.empty() && !request_.keeps_holders) {
            throw Error(ErrorKind::usage, "--remove leaves a holder out of --to-holders",
                        "pass --to-holders too, or name only those who stay");
        }
        format_.apply(output);
        request_.drops_compression = format_.drops_compression();
        request_.names_parity = format_.names_parity();
        const Job job = run_.make_job(session);
        if (job.is_root()) {
            holders_.refuse_as_output(output.output);
            output.keys = holders_.read(session, keys_.reader(), /*all_must_count=*/true);
            request_.removed = keys_.reader().slot_names_for(session, request_.removed);
        }
        request_.run_tool = tools_of(session);
        request_.judge_holders = [this](std::span<const Credential> keys) {
            judge_new_holders(keys, format_.allows_weak());
        };
        sign_.apply(session, keys_.reader(), output);
        request_.signature_check = signed_by_.load(session, request_.input, output.output);
        request_.keys = keys_.load(session, output.output);
        request_.choice = choice_.load(excludes_.load(session, output.output));

        const Stopwatch watch;
        const Reencrypted result = reencrypt(job, request_);
        Table dropped{"dropped_holders"};
        for (const Slot& slot : result.dropped_holders)
            dropped.add({{"kind", kind_of(slot).name}, {"id", to_hex(slot.id)}});
        show_summary(session.console, job, result.summary, watch.seconds(),
                     output.verify ? "reencrypted and verified" : "reencrypted",
                     "to " + quote(output.output), {dropped});
        signed_by_.confirm(session.console);
    }

private:
    ReencryptRequest request_;
    KeyOptions keys_{KeyOptions::Purpose::open};
    SignOption sign_;
    SignedByOption signed_by_;
    KeyPaths holders_;
    ChoiceOptions choice_;
    ExcludeOptions excludes_;
    FormatOptions format_{/*inherited=*/true};
    RunOptions run_;
};

const Listed<Reencrypt> listed_reencrypt(10);

}  // namespace
}  // namespace simeck
