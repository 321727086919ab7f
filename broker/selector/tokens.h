#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace baton::selectors {

struct Token {
  enum class Kind { kEnd, kName, kKeyword, kSymbol, kText, kNumber };

  Kind kind = Kind::kEnd;
  std::string text;  // Keywords are in capitals, and quotes are removed.
  std::size_t offset = 0;
};

// The last token is the end. Throws an Error.
std::vector<Token> tokenize(std::string_view text);

[[noreturn]] void refuse(std::size_t offset, std::string_view cause);

}  // namespace baton::selectors
