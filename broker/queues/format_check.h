#pragma once

#include <string_view>

#include "journal/feature_level.h"
#include "journal/log.h"

namespace baton::queues {

// Decodes the header row. Throws an Error if it is damaged, or if this program cannot read its level.
HeaderRow read_header(std::string_view value);

// Reports why read_header() would fail for the queues in `tables`, without loading them.
void check_format(Tables& tables, Done done);

}  // namespace baton::queues
