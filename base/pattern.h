#pragma once

#include <string_view>
#include <vector>

namespace baton {

// Words are separated by dots. In a pattern, the word `*` stands for one word and `#` for any number.
// `address` may be a pattern too, and then matches only if all that it stands for does.
bool is_pattern(std::string_view address);
bool matches_pattern(std::string_view pattern, std::string_view address);
std::vector<std::string_view> words_of(std::string_view address);

}  // namespace baton
