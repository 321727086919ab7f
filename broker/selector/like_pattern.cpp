#include "broker/selector/like_pattern.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace baton::selectors {

std::string_view take_character(std::string_view& text) {
  std::size_t size = 1;
  while (size < text.size() && (static_cast<unsigned char>(text[size]) & 0xc0) == 0x80) ++size;
  const auto character = text.substr(0, size);
  text.remove_prefix(size);
  return character;
}

LikePattern::LikePattern(std::string_view pattern, std::string_view escape) {
  std::map<std::string, States> literals;
  while (!pattern.empty()) {
    auto character = take_character(pattern);
    const bool escaped = character == escape;
    if (escaped) {
      if (pattern.empty()) throw Error("the pattern ends with its escape character");
      character = take_character(pattern);
    }
    if (!escaped && character == "%") {
      percents_.set(last_);
      continue;
    }
    if (++last_ > Selector::kMaxPatternCharacters)
      throw Error("the pattern is longer than {} characters", Selector::kMaxPatternCharacters);
    (!escaped && character == "_" ? underscores_ : literals[std::string(character)]).set(last_);
  }
  literals_.assign(literals.begin(), literals.end());
}

bool LikePattern::matches(std::string_view text) const {
  States states{1};
  while (!text.empty() && states.any()) {
    if (states[last_] && percents_[last_]) return true;
    const auto character = take_character(text);
    const auto literal = std::lower_bound(literals_.begin(), literals_.end(), character,
                                          [](const auto& entry, auto key) { return entry.first < key; });
    States entered = underscores_;
    if (literal != literals_.end() && literal->first == character) entered |= literal->second;
    states = ((states << 1) & entered) | (states & percents_);
  }
  return states[last_];
}

}  // namespace baton::selectors
