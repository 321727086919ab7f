#include "config/right.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/parse.h"
#include "base/text.h"

namespace baton::config {
namespace {

bool pattern_matches(std::string_view pattern, const std::vector<std::string>& words) {
  // reached[n]: the pattern so far can stand for the first n words.
  std::vector<bool> reached(words.size() + 1);
  reached[0] = true;
  for (const std::string& part : split(pattern, '.')) {
    std::vector<bool> next(reached.size());
    for (std::size_t n = 0; n < reached.size(); ++n) {
      if (part == "#") {
        next[n] = reached[n] || (n > 0 && next[n - 1]);
      } else if (n > 0 && reached[n - 1]) {
        next[n] = part == "*" ? words[n - 1] != "#" : part == words[n - 1];
      }
    }
    reached = std::move(next);
  }
  return reached.back();
}

}  // namespace

bool Rights::allows(Right right, std::string_view address) const {
  const auto& patterns = right == Right::kSend ? send : right == Right::kReceive ? receive : administer;
  if (std::ranges::find(patterns, "#") != patterns.end()) return true;
  const auto words = split(address, '.');
  return std::ranges::any_of(patterns, [&](const auto& pattern) { return pattern_matches(pattern, words); });
}

std::string pattern_problem(std::string_view pattern) {
  if (pattern.empty() || printable(pattern) != pattern) return "a pattern is printable text, and not empty";
  for (const std::string& part : split(pattern, '.'))
    if (part.size() > 1 && part.find_first_of("*#") != std::string::npos)
      return fmt::format(R"(in "{}", * and # must stand alone between dots, as in "orders.*")", pattern);
  return "";
}

}  // namespace baton::config
