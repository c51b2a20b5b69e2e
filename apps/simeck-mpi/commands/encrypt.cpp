#include "jobs/encrypt.hpp"

#include <fmt/core.h>

#include "commands.hpp"
#include "core/base/text.hpp"
#include "job_summary.hpp"
#include "options/key_options.hpp"
#include "options/run_options.hpp"
#include "options/selection_options.hpp"
#include "options/user_files.hpp"
#include "study/scale/baseline.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

class Encrypt : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"INPUT", "", "A file, a directory, or - for standard input", &input_, true},
            {"-o,--output", "FILE", "The container (default: INPUT.h5)", &output_}};
        keys_.declare(options);
        std::vector<std::string> names;
        for (const Cipher& cipher : ciphers()) names.emplace_back(cipher.name);
        options.insert(
            options.end(),
            {{"--cipher", "NAME", "One of " + join(names, ", ") + " (default: the first)",
              &cipher_},
             {"--allow-weak", "", "Allow a cipher that is too weak to protect data", &allow_weak_},
             {"--chunk-size", "SIZE", "A power of two from 4K to 64M (default: 256K)",
              &chunk_size_},
             {"--verify", "",
              "Read the output back through another kernel, and compare it with the input, before "
              "it gets its name",
              &verify_},
             {"--speedup", "",
              "Also time one rank and one thread on the same input, and store /speedup", &speedup_},
             {"--no-timing", "", "Store no /timing table", &no_timing_}});
        selection_.declare(options);
        run_.declare_output(options);
        run_.declare_resume(options);
        run_.declare(options);
        return {.name = "encrypt",
                .summary = "Encrypt a file, a directory or a pipe into an HDF5 container",
                .details =
                    "The output appears whole and synced, or not at all. Pass --verify if you will "
                    "delete the input.",
                .examples =
                    {"mpirun -np 2 simeck-mpi encrypt scan.nii -o scan.h5 -k my.key",
                     "simeck-mpi encrypt study/ -r alice.pub -r bob.pub --exclude '*.tmp' --verify",
                     "tar c study | simeck-mpi encrypt - -o study.tar.h5 -k my.key"},
                .options = options,
                .ranks = Ranks::all,
                .stops_on_signal = true};
    }

    void run(Session& session) override {
        EncryptRequest request{.input = input_,
                               .output = output_.empty() ? default_output() : output_,
                               .cipher = &chosen_cipher(),
                               .chunk_size = parse_chunk_size(chunk_size_),
                               .verify = verify_,
                               .timing = !no_timing_};
        const Job job = run_.make_job(session);
        reserve_standard_input(input_, "the data");
        request.keys = keys_.load(session, {input_}, request.output);
        request.selection = selection_.load(session, input_, request.output);
        double baseline_s = 0;
        if (speedup_) measure_speedup(job, request, baseline_s);
        const Stopwatch watch;
        const Summary summary = encrypt(job, request);
        show_summary(session.console, job, summary, watch.seconds() - baseline_s,
                     verify_ ? "encrypted and verified" : "encrypted",
                     "to " + quote(request.output));
    }

private:
    [[nodiscard]] std::string default_output() const {
        const std::string path = tidy_path(input_);
        const std::string name = name_in_folder(path);
        if (path == "-" || name.empty() || name == "." || name == ".." ||
            path.starts_with("/dev/fd/") || path == "/dev/stdin") {
            throw Error(ErrorKind::usage, "the output cannot be named after " + quote(input_),
                        "give its name with -o");
        }
        return path + ".h5";
    }

    [[nodiscard]] const Cipher& chosen_cipher() const {
        const Cipher& cipher = cipher_.empty() ? ciphers()[0] : parse_cipher(cipher_);
        if (cipher.is_weak() && !allow_weak_) {
            throw Error(
                ErrorKind::usage,
                fmt::format("{} is {}", cipher.name,
                            cipher.grade == Grade::broken ? "broken" : "too weak to protect data"),
                "choose another --cipher, or pass --allow-weak for an experiment");
        }
        return cipher;
    }

    std::string input_;
    std::string output_;
    std::string cipher_;
    std::string chunk_size_;
    bool allow_weak_ = false;
    bool verify_ = false;
    bool speedup_ = false;
    bool no_timing_ = false;
    KeyOptions keys_{KeyOptions::Purpose::encrypt};
    SelectionOptions selection_;
    RunOptions run_;
};

}  // namespace

std::unique_ptr<Command> encrypt_command() {
    return std::make_unique<Encrypt>();
}

}  // namespace simeck
