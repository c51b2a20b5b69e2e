#include "study/analyze/analyze.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include "command.hpp"
#include "container/hdf5/results_file.hpp"
#include "core/base/parse.hpp"
#include "core/base/text.hpp"
#include "options/run_options.hpp"
#include "study/machine.hpp"
#include "study/text_table.hpp"

namespace simeck {
namespace {

Message open_message(const std::string& path) {
    if (path.empty()) return Message::test_image();
    const auto file = std::make_shared<File>(path == "-" ? File::standard_stream(STDIN_FILENO)
                                                         : File(path, O_RDONLY));
    const FileStatus status = file->status();
    if (status.is_directory()) {
        throw Error(ErrorKind::usage, quote(path) + " is a directory",
                    "give one file with --input");
    }
    return {file->path(), [file](ByteSpan piece) { return file->read(piece); },
            status.is_file() ? std::optional(status.size) : std::nullopt};
}

bool reader_has_left(const File& output) {
    pollfd state{.fd = output.descriptor()};
    return poll(&state, 1, 0) == 1 && (state.revents & (POLLERR | POLLHUP)) != 0;
}

class Analyze : public Command {
public:
    Description describe() override {
        return {
            .name = "analyze",
            .task = UserTask::study,
            .summary = "Put a cipher through statistical tests",
            .details =
                "Runs the 2024 paper's tests, and sharper ones, on a file or a built-in "
                "image. The exit code is 0 whatever the verdict. "
                "Passing is no proof of security.",
            .examples = {"simeck-mpi analyze --cipher simeck64/128",
                         "simeck-mpi analyze --cipher speck128/128-5r --input photo.ppm -o 5r.h5",
                         "simeck-mpi analyze --cipher simon64/128 --rounds 12",
                         "simeck-mpi analyze --stream | dieharder -g 200 -d 0"},
            .options = {
                {"--cipher", "NAME", "The cipher to test (default " + cipher_ + ")", &cipher_},
                {"--input", "FILE", "The plaintext: any file, a binary PGM or PPM image, or -",
                 &input_},
                {"-o,--output", "FILE", "Save the results, and a preview of an image, as HDF5",
                 &output_},
                {"-f,--force", "", "Replace an existing output", &force_},
                {"--seed", "N", "Chooses the keys, counters and samples (default 1)", &seed_},
                {"--rounds", "N", "Stop the cipher after this many rounds", &rounds_},
                {"--stream", "", "Test nothing, and write keystream to standard output", &stream_},
                {"--size", "SIZE", "End --stream after this much (default: never)", &size_},
                {"--kernel", "NAME", kernel_help, &kernel_},
                {"--isa", "NAME", isa_help, &isa_},
            }};
    }

    void run(Session& session) override {
        const Cipher& cipher = parse_cipher(cipher_);
        const auto rounds =
            static_cast<unsigned>(rounds_.empty() || cipher.is_aead()
                                      ? cipher.rounds
                                      : parse_count(rounds_, "--rounds", 1, cipher.rounds));
        const uint64_t seed = parse_count(seed_, "--seed", 0, INT64_MAX);
        CipherSubject subject(cipher, rounds,
                              {parse_kernel(kernel_, "--kernel"), parse_isa(isa_, "--isa")});
        if ((stream_ || input_ == "-") && session.world.is_launched()) {
            throw Error(ErrorKind::usage,
                        "a launcher may corrupt data on standard input and output",
                        "run analyze without mpirun or srun");
        }
        if (stream_) {
            stream(session.console, subject, seed);
        } else {
            test(session, subject, rounds, seed);
        }
    }

private:
    void stream(Console& console, Subject& subject, uint64_t seed) const {
        if (!input_.empty() || !output_.empty() || console.flags.json) {
            throw Error(ErrorKind::usage, "--stream takes no --input, --output or --json",
                        "pipe the keystream into a test battery, or redirect it with --size");
        }
        const uint64_t bytes = size_.empty() ? UINT64_MAX : parse_size(size_, "--size");
        const File output = File::standard_stream(STDOUT_FILENO);
        if (isatty(output.descriptor()) != 0) {
            throw Error(ErrorKind::usage, "--stream would write binary data to the terminal",
                        "pipe it into a test battery, such as dieharder -g 200 -a");
        }
        if (size_.empty() && output.status().is_file()) {
            throw Error(ErrorKind::usage, "--stream into a file would fill the disk", "add --size");
        }
        console.yield_standard_output();
        stream_keystream(subject, seed, bytes, [&](ByteView piece) {
            try {
                output.write(piece);
                return true;
            } catch (const Error&) {
                if (reader_has_left(output)) return false;  // a battery that has read enough
                throw;
            }
        });
    }

    void test(Session& session, Subject& subject, unsigned rounds, uint64_t seed) const {
        Console& console = session.console;
        if (!size_.empty()) {
            throw Error(ErrorKind::usage, "--size works only with --stream",
                        "give a longer plaintext with --input");
        }
        refuse_results_on_standard_output(output_);
        Message message = open_message(input_);
        std::optional<ResultsFile> file;
        if (!output_.empty()) {
            if (!input_.empty()) refuse_overwriting(output_, input_, "input");
            file.emplace(output_, force_, console);
        }
        Results results = analyze(subject, message, seed, console);
        const Cipher& cipher = subject.cipher();
        results.fields.insert(results.fields.begin(),
                              {{"cipher", cipher.name}, {"rounds", rounds}});

        const Table& tests = *results.table("tests");
        const Table* found = results.table("skipped");
        const Table skipped = found != nullptr ? *found : Table{"skipped"};
        for (size_t row = 0; row < skipped.rows.size(); ++row) {
            console.warn(skipped.text(row, "name") +
                         " did not run: " + skipped.text(row, "reason"));
        }
        const Results summary{results.fields, {tests, skipped}};
        if (file) {
            const Record machine = describe_machine();
            results.fields.insert(results.fields.end(), machine.begin(), machine.end());
            results.fields.insert(results.fields.end(),
                                  {{"kind", "analyze"}, {"command", session.command_line()}});
            file->save(results);
        }
        console.json(summary);
        if (!console.flags.quiet) {
            console.print(fmt::format("{}, {} of {} rounds, seed {}; {}, {} bytes\n\n{}\n",
                                      cipher.name, rounds, cipher.rounds, seed,
                                      escape(message.name()), to_text(*results.field("bytes")),
                                      to_text(readable_verdicts(tests))));
        }
        console.print(conclusion_of(results) + "\n");
        if (file && message.image() && !input_.empty()) {
            console.note(quote(output_) + " holds an unencrypted preview of the image");
        }
    }

    std::string cipher_{ciphers().front().name};
    std::string input_;
    std::string output_;
    std::string seed_ = "1";
    std::string rounds_;
    std::string size_;
    std::string kernel_ = "auto";
    std::string isa_ = "auto";
    bool force_ = false;
    bool stream_ = false;
};

const Listed<Analyze> listed_analyze(13);

}  // namespace
}  // namespace simeck
