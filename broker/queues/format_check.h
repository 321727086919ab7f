#pragma once

#include <string_view>

#include "journal/header_row.h"
#include "journal/log.h"

namespace baton::queues {

// Decodes the header row. Throws an Error if it is damaged, or if this program cannot read its level.
HeaderRow read_header(std::string_view value);

// Reports why read_header() would fail for the queues in `tables`, without loading them.
void check_format(Tables& tables, Done done);

// Throws Refused, naming the command that helps, if `feature` needs a higher level than the journal has.
void require_feature_level(FeatureLevel journal, FeatureLevel needed, std::string_view feature);

}  // namespace baton::queues
