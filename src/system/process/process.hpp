#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace simeck {

void forbid_core_dumps();
void raise_open_file_limit();
/// Throws unless the limits allow this many more threads at once. A stack of 0 is the default one.
void require_room_for_threads(unsigned count, size_t stack_bytes);
/// Whether this process has a controlling terminal.
bool has_terminal();

// These find nothing where /proc does not tell.

/// The nearest ancestor whose program's name starts with one of these.
std::optional<int> ancestor_named(std::initializer_list<std::string_view> names);
int count_children(int process);
/// Without the program's name.
std::vector<std::string> arguments_of(int process);

}  // namespace simeck
