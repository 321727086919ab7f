#include "import/instance/wildcards.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/parse.h"
#include "base/pattern.h"

namespace baton::instance_import {

std::optional<std::string> Wildcards::translated(std::string_view match) const {
  const std::string wild{any_words, single_word};
  if (match == wild.substr(0, 1)) return "#";
  if (match.find_first_of(wild) == std::string_view::npos)
    return is_pattern(match) ? std::nullopt : std::optional<std::string>(match);
  // Clients keep their addresses, and Baton finds words only between dots.
  if (delimiter != '.') return std::nullopt;

  std::string text(match);
  if (text.ends_with(any_words) && text[text.size() - 2] != '.') text.insert(text.size() - 1, ".");
  std::vector<std::string> words = split(text, '.');
  for (std::string& word : words) {
    if (word == std::string{single_word}) {
      word = "*";
    } else if (word == std::string{any_words} && &word == &words.back()) {
      word = "#";
    } else if (word.find_first_of(wild) != std::string::npos || is_pattern(word)) {
      return std::nullopt;
    }
  }
  return fmt::format("{}", fmt::join(words, "."));
}

bool Wildcards::matches(std::string_view match, std::string_view address) const {
  if (match == std::string{any_words}) return true;
  const bool open_ended = match.ends_with(any_words);
  if (open_ended) match.remove_suffix(match.ends_with(std::string{delimiter, any_words}) ? 2 : 1);
  // Whether the part of `match` so far can end at each position of the address.
  std::vector<bool> ends(address.size() + 1);
  ends[0] = true;
  for (const char wanted : match) {
    std::vector<bool> next(ends.size());
    for (std::size_t i = 0; i < address.size(); ++i)
      next[i + 1] = wanted == single_word ? (ends[i] || next[i]) && address[i] != delimiter
                                          : ends[i] && address[i] == wanted;
    ends = std::move(next);
  }
  for (std::size_t i = 0; open_ended && i < address.size(); ++i)
    if (ends[i] && address[i] == delimiter) return true;
  return ends.back();
}

std::pair<int, std::string> Wildcards::rank(std::string_view match) const {
  // Those with `any_words` come last, and among them only the length of the text counts.
  if (match.find(any_words) != std::string_view::npos)
    return {std::numeric_limits<int>::max() - static_cast<int>(match.size()), ""};
  if (match.find(single_word) == std::string_view::npos) return {0, ""};
  std::string words;
  for (const std::string& word : split(match, delimiter))
    words += word == std::string{single_word} ? '1' : '0';
  return {1, words};
}

}  // namespace baton::instance_import
