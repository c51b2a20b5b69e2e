#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace simeck {

void forbid_core_dumps();
void raise_open_file_limit();
/// Takes the owner's bits out of the umask, since a job must be able to use what it creates.
void unmask_owner();
/// The umask from before unmask_owner(), if that changed it.
std::optional<mode_t> users_umask();
/// Throws unless the limits allow this many more threads at once. A stack of 0 is the default one.
void require_room_for_threads(unsigned count, size_t stack_bytes);
/// Whether this process has a controlling terminal.
bool has_terminal();

// These find nothing where /proc does not tell.

/// The nearest ancestor whose program's name starts with one of these.
std::optional<int> ancestor_named(std::initializer_list<std::string_view> names);
int parent_of(int process);
std::string program_name_of(int process);
int count_children(int process);
uint64_t count_threads(int process);
/// Whether its first environment had this variable.
bool was_started_with(int process, const std::string& variable);
bool memory_map_shows(int process, std::string_view text);
/// The command line without the program's name.
std::vector<std::string> arguments_of(int process);

}  // namespace simeck
