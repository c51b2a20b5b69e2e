#pragma once

#include <string>

namespace simeck {

void forbid_core_dumps();
void raise_open_file_limit();

}  // namespace simeck
