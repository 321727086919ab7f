#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/time.h"

namespace baton {

// A JSON value that keeps its fields in the order in which they were added. A source file that builds or
// reads one must include <nlohmann/json.hpp>.
using Json = nlohmann::ordered_json;

// Use this rather than dump(), which throws on users' text that is not UTF-8. The result is plain ASCII, so
// it is safe on a terminal too.
std::string to_text(const Json& json, int indent = -1);

namespace admin {
Json text_or_null(std::string_view text);
}

}  // namespace baton
