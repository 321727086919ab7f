#pragma once

#include <string>
#include <string_view>

#include "journal/log.h"

namespace baton::queues {

// Why this build cannot use queues with this header row, or empty.
std::string format_error(std::string_view header);

// Reports format_error() for the queues in `tables`, without loading them.
void check_format(Tables& tables, Done done);

}  // namespace baton::queues
