#include "jobs/raw.hpp"

#include "command.hpp"
#include "core/base/parse.hpp"
#include "core/base/text.hpp"
#include "core/keys/key_text.hpp"
#include "job_summary.hpp"
#include "options/run_options.hpp"
#include "options/user_files.hpp"
#include "system/output.hpp"

namespace simeck {
namespace {

class Raw : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"DIRECTION", "", "encrypt or decrypt", &direction_, true},
            {"INPUT", "", "A file, or - for standard input", &request_.input, true},
            {"-o,--output", "FILE", "A file, or - for standard output", &request_.output, true},
            {"--cipher", "NAME", "Any cipher but aes-256-gcm", &cipher_, true},
            {"-k,--key", "FILE", "Hex or binary, of the cipher's own key length", &key_path_, true},
            {"--mode", "ctr|ecb", "The mode of operation (default: ctr)", &mode_},
            {"--iv", "HEX", "For ctr: the first counter block, as little-endian bytes", &iv_},
            {"--padding", "pkcs7|x923|none", "For ecb (default: pkcs7)", &padding_}};
        run_.declare_output(options);
        run_.declare(options);
        return {.name = "raw",
                .summary = "Plain CTR or ECB for devices and other libraries; not authenticated",
                .details =
                    "The output is not authenticated: a wrong key or a changed byte goes "
                    "unnoticed. Never use a counter twice under one key, and note that ECB shows "
                    "which blocks repeat. To protect data, use 'encrypt'.",
                .examples = {"simeck-mpi raw decrypt uart.bin -o readings --cipher simeck64/128 -k "
                             "dev.key --iv 0000000001000000",
                             "simeck-mpi raw encrypt a -o a.ecb --cipher speck128/128 -k dev.key "
                             "--mode ecb --padding x923"},
                .options = options,
                .ranks = Ranks::all,
                .stops_on_signal = true};
    }

    void run(Session& session) override {
        prepare_console_for(session, request_.output);
        request_.encrypting = parse_choice(direction_, "DIRECTION", {"encrypt", "decrypt"}) == 0;
        request_.cipher = &parse_cipher(cipher_);
        if (request_.cipher->is_aead()) {
            throw Error(ErrorKind::usage, "aes-256-gcm is for containers only",
                        "use 'simeck-mpi encrypt'");
        }
        choose_mode();
        const Job job = run_.make_job(session);
        if (job.is_root()) {
            reserve_standard_input(request_.input, "the data");
            refuse_overwriting(request_.output, key_path_, "key file");
            request_.key = parse_key_bytes(read_secret_file(key_path_, session.console),
                                           request_.cipher->key_bytes, key_path_);
        }
        const Stopwatch watch;
        const Summary summary = run_raw(job, request_);
        show_summary(session.console, job, summary, watch.seconds(),
                     request_.encrypting ? "encrypted" : "decrypted",
                     "to " + quote(request_.output));
    }

private:
    void choose_mode() {
        if (parse_choice(mode_, "--mode", {"ctr", "ecb"}) == 1) {
            if (!iv_.empty()) {
                throw Error(ErrorKind::usage, "ecb has no --iv", "leave it out, or use --mode ctr");
            }
            request_.padding = static_cast<Padding>(parse_choice(
                padding_.empty() ? "pkcs7" : padding_, "--padding", {"none", "pkcs7", "x923"}));
            return;
        }
        if (!padding_.empty() && to_lower(padding_) != "none") {
            throw Error(ErrorKind::usage, "ctr has no --padding",
                        "leave it out, or use --mode ecb");
        }
        if (iv_.empty()) {
            throw Error(ErrorKind::usage, "ctr needs --iv",
                        "give " + std::to_string(2 * request_.cipher->block_bytes) +
                            " hex digits that this key has never used");
        }
        request_.iv = parse_hex(iv_, request_.cipher->block_bytes, "--iv");
    }

    RawRequest request_;
    std::string direction_;
    std::string cipher_;
    std::string key_path_;
    std::string mode_ = "ctr";
    std::string iv_;
    std::string padding_;
    RunOptions run_;
};

const Listed<Raw> listed_raw(15);

}  // namespace
}  // namespace simeck
