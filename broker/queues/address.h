#pragma once

#include <cstddef>
#include <string_view>

namespace baton::queues {

inline constexpr std::size_t kMaxNameBytes = 1024;
// Temporary queues and topics have names that start so, and that nobody can guess.
inline constexpr std::string_view kTemporaryPrefix = "baton.temp.";

// "address::queue" in its parts. `queue` is empty for a plain address.
struct QualifiedName {
  std::string_view address;
  std::string_view queue;
};
QualifiedName split_name(std::string_view name);

// Words are separated by dots. In a pattern, the word `*` stands for one word and `#` for any number.
// `address` may be a pattern too, and then matches only if all that it stands for does.
bool is_pattern(std::string_view address);
bool matches_pattern(std::string_view pattern, std::string_view address);

}  // namespace baton::queues
