#include "core/keys/through_age.hpp"

#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"

namespace simeck {
namespace {

/// With its note, a slot must stay under 64 KiB.
constexpr size_t largest_age_file = 16 * KiB;

Secret wrapping_key_from(ByteView secret, const Wrap& slot) {
    return Hkdf().derive(secret, slot.salt, "simeck-mpi/3 age slot", 32);
}

/// `Base` is Recipient or Identity, since either half can make a slot.
template <class Base>
class ThroughAge : public Base {
public:
    ThroughAge(const AgeKey& key, RunTool run)
        : Base(key.kind, key.recipient.empty() ? ByteView(key.identity) : bytes_of(key.recipient),
               key.name),
          recipient_(key.recipient),
          identity_(key.identity),
          run_(std::move(run)) {}

    [[nodiscard]] ByteView public_key() const override { return bytes_of(recipient_); }

    [[nodiscard]] Slot wrap(ByteView file_key) const override {
        const Secret secret = random_secret(32);
        const ToolResult made =
            recipient_.empty() ? run_({{"age", "-e", "-i", tool_files[0]}, secret, {identity_}})
                               : run_({{"age", "-e", "-r", recipient_}, secret});
        if (!made.succeeded() || made.output.size() > largest_age_file)
            throw failure("encrypt to", made);
        Slot slot(Wrap{.kind = this->kind().code, .id = this->id()});
        slot.age_file.assign(made.output.begin(), made.output.end());
        random_bytes(slot.salt);
        slot.seal(wrapping_key_from(secret, slot), file_key);
        return slot;
    }

protected:
    [[nodiscard]] Error failure(const std::string& action, const ToolResult& result) const {
        const KeyKind& kind = this->kind();
        return {ErrorKind::system,
                "age could not " + action + " the " + std::string(kind.name) + " key " +
                    (this->name().empty() ? to_hex(this->id()) : quote(this->name())) + ": " +
                    result.complaint,
                &kind == &post_quantum_kind
                    ? "it needs age 1.3 or newer, such as from 'conda install -c conda-forge age'"
                : &kind == &ssh_kind
                    ? "it needs age 1.0 or newer, and an RSA key needs 2,048 bits or more"
                    : "check that its plugin is on the PATH and its device is there; a plugin can "
                      "ask for a PIN only on a terminal, with no launcher"};
    }

    std::string recipient_;
    Secret identity_;
    RunTool run_;
};

class IdentityThroughAge : public ThroughAge<Identity> {
public:
    using ThroughAge::ThroughAge;

    /// Only a plugin knows which recipients its identity has.
    [[nodiscard]] bool may_open(const Slot& slot) const override {
        if (!recipient_.empty()) return is_named_in(slot);
        return slot.kind == plugin_kind.code || slot.kind == post_quantum_kind.code;
    }

    [[nodiscard]] std::optional<Secret> unwrap(const Slot& slot) const override {
        const ToolResult opened = decrypt(slot.age_file);
        if (opened.succeeded()) return slot.open(wrapping_key_from(opened.output, slot));
        if (opened.complains_of("no identity matched") || opened.complains_of("did not match"))
            return {};
        // If age can open a new slot of this key's, the fault is this slot's.
        if (!recipient_.empty() && decrypt(wrap(Secret(file_key_bytes)).age_file).succeeded())
            return {};
        throw failure("decrypt with", opened);
    }

    [[nodiscard]] bool recognises_damaged(Slot slot) const override { return slot.id == id(); }

private:
    [[nodiscard]] ToolResult decrypt(ByteView age_file) const {
        return run_({{"age", "-d", "-i", tool_files[0]}, age_file, {identity_}});
    }
};

}  // namespace

const KeyKind ssh_kind{
    .code = 4, .name = "ssh", .strength = Strength::classical, .has_age_file = true};
const KeyKind post_quantum_kind{
    .code = 5, .name = "post-quantum", .strength = Strength::post_quantum, .has_age_file = true};
// Nothing tells what a plugin does, so it counts as the weaker.
const KeyKind plugin_kind{
    .code = 6, .name = "plugin", .strength = Strength::classical, .has_age_file = true};

Credential key_through_age(const AgeKey& key, const RunTool& run) {
    if (key.identity.empty()) return std::make_shared<ThroughAge<Recipient>>(key, run);
    return std::make_shared<IdentityThroughAge>(key, run);
}

}  // namespace simeck
