#pragma once

#include <string_view>
#include <vector>

namespace baton {

// An address is words separated by dots. In a pattern, the word `*` stands for one word and `#` for any
// number. If `address` is itself a pattern, it matches only if every address that it stands for matches.
bool is_pattern(std::string_view address);
bool matches_pattern(std::string_view pattern, std::string_view address);
// Whether some address matches both.
bool patterns_overlap(std::string_view one, std::string_view other);
// Which of two patterns that match one address says more about it. A plain address says most, and then a
// pattern without `#`. Otherwise the first word that differs decides: a plain one beats `*`, which beats `#`.
bool is_more_specific(std::string_view pattern, std::string_view other);

std::vector<std::string_view> words_of(std::string_view address);

}  // namespace baton
