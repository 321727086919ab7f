#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "broker/admin/json.h"
#include "broker/admin/metrics_text.h"

namespace baton::admin {

// kCritical: applications are held up now, or are about to be.
enum class Severity : std::uint8_t { kCritical, kWarning };

// Something that is wrong now, for an operator. docs/operations.md lists the kinds.
struct Problem {
  std::string kind;
  Severity severity = Severity::kWarning;
  std::string subject;  // The queue, gateway, site or port, if it is about one.
  std::string
      cause;  // It says "it" of its member, so that the same problem of several members reads the same.
  std::string remedy;
  std::string member;  // Empty if it concerns the whole group.
};
using Problems = std::vector<Problem>;

// Makes one list of what the members have found: each thing once, and the worst first.
Problems merge_problems(Problems found, bool any_serves);

Json problems_json(const Problems& problems);
// Throws nlohmann's exceptions if it is malformed.
Problems problems_from(const Json& json);
void write_problem_metrics(MetricsText& out, const Problems& problems);

// A name as it must be typed in a shell, for the commands in a remedy.
std::string shell_word(std::string_view name);

}  // namespace baton::admin
