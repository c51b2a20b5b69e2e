#include <fmt/core.h>

#include "command.hpp"
#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"
#include "core/keys/key_text.hpp"
#include "system/output.hpp"

namespace simeck {
namespace {

class Keygen : public Command {
public:
    Description describe() override {
        return {.name = "keygen",
                .task = UserTask::protect,
                .summary = "Make a new key",
                .details =
                    "The key is readable by its owner only. An existing file is never "
                    "replaced. Keep a copy somewhere safe: without the key, nothing opens.",
                .examples = {"simeck-mpi keygen -o my.key", "simeck-mpi keygen -o alice --x25519"},
                .options = {{"-o,--output", "FILE", "Where to write the key", &output_, true},
                            {"--x25519", "",
                             "Make a key pair: FILE opens what is encrypted to FILE.pub", &x25519_},
                            {"-f,--force", "", "Has no effect: a key is never replaced", &force_},
                            {"--no-sync", "", "Has no effect: a key is always synced", &no_sync_}},
                .stops_on_signal = true};
    }

    void run(Session& session) override {
        if (output_ == "-") {
            throw Error(ErrorKind::usage, "a key is never printed", "give a file name with -o");
        }
        const std::string public_path = output_ + ".pub";
        refuse_existing(output_);
        if (x25519_) refuse_existing(public_path);

        Console& console = session.console;
        const Secret secret = random_secret(key_file_bytes);
        const Credential key = x25519_ ? x25519_identity(secret) : shared_key(secret);
        // The private half goes first: a public key alone would take data that nothing opens.
        write_file(output_, x25519_ ? x25519_private_pem(secret) : format_key_file(key), {},
                   console, 0600);
        if (const auto status = status_of(output_); status && (status->mode & 0044) != 0) {
            console.warn("this file system keeps no modes, so others may be able to read " +
                         quote(output_));
        }
        if (x25519_) write_file(public_path, x25519_public_pem(secret), {}, console);

        Record fields = {
            {"output", output_}, {"kind", key->kind().name}, {"id", to_hex(key->id())}};
        if (x25519_) fields.emplace_back("public", public_path);
        console.json({fields});
        console.summarize(
            fmt::format("wrote key {} to {}{}", to_hex(key->id()), quote(output_),
                        x25519_ ? ", and its public half to " + quote(public_path) : ""));
    }

private:
    static void refuse_existing(const std::string& path) {
        if (!status_of(path, Links::keep)) return;
        throw Error(ErrorKind::usage, quote(path) + " already exists",
                    "keygen never replaces a file, even with --force; choose another name");
    }

    std::string output_;
    bool x25519_ = false;
    bool force_ = false;
    bool no_sync_ = false;
};

const Listed<Keygen> listed_keygen(1);

}  // namespace
}  // namespace simeck
