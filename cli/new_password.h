#pragma once

#include <string>

#include "cli/command.h"

namespace baton::cli {

// From the file that `option` names, else typed twice or piped in. BATON_PASSWORD holds the operator's own
// password, so it is never used as a new user's.
std::string new_password(const Arguments& arguments, const char* option);

}  // namespace baton::cli
