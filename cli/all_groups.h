#pragma once

#include "cli/command.h"

namespace baton::cli {

// `baton status --all-groups`
Exit show_all_groups(const Arguments& arguments);

}  // namespace baton::cli
