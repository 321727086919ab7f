#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "broker/selector/selector.h"

namespace baton::selectors {

// Removes one UTF-8 character from the front of `text`, which must not be empty, and returns it.
std::string_view take_character(std::string_view& text);

// The pattern of a LIKE. Matching tracks all positions in the pattern at once, as an NFA does, so it never
// backtracks.
class LikePattern {
 public:
  // `escape` is one character, or empty. Throws an Error.
  LikePattern(std::string_view pattern, std::string_view escape);

  [[nodiscard]] bool matches(std::string_view text) const;

 private:
  // Bit n stands for "the first n characters of the pattern, not counting %, have matched".
  using States = std::bitset<Selector::kMaxPatternCharacters + 1>;

  std::vector<std::pair<std::string, States>> literals_;  // Sorted: the states that each character enters.
  States underscores_;                                    // The states that any character enters.
  States percents_;                                       // The states that stay set after any character.
  std::size_t last_ = 0;
};

}  // namespace baton::selectors
