#pragma once

#include <memory>
#include <vector>

#include "command.hpp"

namespace simeck {

// One file in commands/ defines each.
std::unique_ptr<Command> keygen_command();
std::unique_ptr<Command> encrypt_command();
std::unique_ptr<Command> decrypt_command();
std::unique_ptr<Command> verify_command();
std::unique_ptr<Command> info_command();
std::unique_ptr<Command> list_command();
std::unique_ptr<Command> mount_command();
std::unique_ptr<Command> rekey_command();
std::unique_ptr<Command> reencrypt_command();
std::unique_ptr<Command> raw_command();
std::unique_ptr<Command> selftest_command();
std::unique_ptr<Command> bench_command();
std::unique_ptr<Command> scale_command();
std::unique_ptr<Command> analyze_command();
std::unique_ptr<Command> report_command();

/// In the order that --help shows.
inline std::vector<std::unique_ptr<Command>> all_commands() {
    std::vector<std::unique_ptr<Command>> commands;
    for (const auto make : {
             keygen_command,
             encrypt_command,
             verify_command,
             decrypt_command,
             info_command,
             list_command,
             mount_command,
             rekey_command,
             reencrypt_command,
             scale_command,
             bench_command,
             analyze_command,
             report_command,
             raw_command,
             selftest_command,
         }) {
        commands.push_back(make());
    }
    return commands;
}

}  // namespace simeck
