#include "config/right.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/parse.h"
#include "base/pattern.h"
#include "base/text.h"

namespace baton::config {

bool Rights::allows(Right right, std::string_view address) const {
  const auto covers = [&](const std::vector<std::string>& patterns) {
    return std::ranges::any_of(patterns,
                               [&](const auto& pattern) { return matches_pattern(pattern, address); });
  };
  if (right == Right::kCreateByUse) return covers(send) || covers(receive) || covers(administer);
  if (right == Right::kReceive || right == Right::kBrowse || right == Right::kUnsubscribe)
    return covers(receive);
  return covers(right == Right::kSend ? send : administer);
}

std::string pattern_problem(std::string_view pattern) {
  if (pattern.empty() || printable(pattern) != pattern) return "a pattern is printable text, and not empty";
  for (const std::string& part : split(pattern, '.'))
    if (part.size() > 1 && part.find_first_of("*#") != std::string::npos)
      return fmt::format(R"(in "{}", * and # must stand alone between dots, as in "orders.*")", pattern);
  return "";
}

}  // namespace baton::config
