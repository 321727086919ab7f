#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace baton::config {

// What a user may do to the addresses that match a pattern.
enum class Right {
  kSend,
  kReceive,
  kBrowse,
  kCreate,
  kDelete,
  kAdminister,
  // Narrower cases of kCreate and kDelete. The users file gives these two more freely.
  kCreateByUse,
  kUnsubscribe,
};

// For an error: "may not send to".
constexpr std::string_view verb_of(Right right) {
  if (right == Right::kSend) return "send to";
  if (right == Right::kReceive) return "receive from";
  if (right == Right::kBrowse) return "browse";
  if (right == Right::kCreate || right == Right::kCreateByUse) return "create";
  if (right == Right::kUnsubscribe) return "delete subscriptions of";
  return right == Right::kDelete ? "delete" : "administer";
}

// One user's rights in the users file. Patterns are words between dots. `*` stands for one word, and `#` for
// any number, none included.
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
