#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace baton::config {

// What a user may do to the addresses that match a pattern.
enum class Right { kSend, kReceive, kAdminister };

// For an error: "may not send to".
constexpr std::string_view verb_of(Right right) {
  if (right == Right::kSend) return "send to";
  return right == Right::kReceive ? "receive from" : "administer";
}

// Patterns are words between dots. `*` stands for one word, and `#` for any number, none included.
struct Rights {
  std::vector<std::string> send;
  std::vector<std::string> receive;
  std::vector<std::string> administer;

  static Rights all() { return {{"#"}, {"#"}, {"#"}}; }
  // Asking about the address "#" asks about every address, so only a pattern that matches them all allows it.
  [[nodiscard]] bool allows(Right right, std::string_view address) const;
};

// What is wrong with a pattern. Empty if it is valid.
std::string pattern_problem(std::string_view pattern);

}  // namespace baton::config
