#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace baton::instance_import {

// The syntax of an instance's patterns.
struct Wildcards {
  char delimiter = '.';
  char any_words = '#';
  char single_word = '*';

  // Baton's pattern for the same addresses, if there is one.
  [[nodiscard]] std::optional<std::string> translated(std::string_view match) const;
  [[nodiscard]] bool matches(std::string_view match, std::string_view address) const;
  // The smaller rank wins on Artemis.
  [[nodiscard]] std::pair<int, std::string> rank(std::string_view match) const;
};

}  // namespace baton::instance_import
