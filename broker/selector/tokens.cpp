#include "broker/selector/tokens.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace baton::selectors {
namespace {

constexpr std::array<std::string_view, 11> kKeywords{"AND",  "BETWEEN", "ESCAPE", "FALSE", "IN",  "IS",
                                                     "LIKE", "NOT",     "NULL",   "OR",    "TRUE"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_name_part(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x80 || std::isalnum(byte) != 0 || c == '_' || c == '$';
}

// Each read_ function starts at `at`, and leaves it behind the token.
std::string read_quoted(std::string_view text, std::size_t& at) {
  const auto start = at++;
  const char quote = text[start];
  std::string content;
  while (true) {
    const auto end = text.find(quote, at);
    if (end == std::string_view::npos) refuse(start, "the quote is never closed");
    content += text.substr(at, end - at);
    at = end + 1;
    if (at == text.size() || text[at] != quote) return content;
    content += text[at++];
  }
}

// Takes trailing letters too, so that the parser refuses "12abc" whole.
std::string read_number(std::string_view text, std::size_t& at) {
  const auto start = at;
  const bool hex = text.substr(at, 2) == "0x" || text.substr(at, 2) == "0X";
  for (++at; at < text.size(); ++at) {
    const bool exponent_sign =
        !hex && (text[at] == '+' || text[at] == '-') && (text[at - 1] == 'e' || text[at - 1] == 'E');
    if (!is_name_part(text[at]) && text[at] != '.' && !exponent_sign) break;
  }
  return std::string(text.substr(start, at - start));
}

Token read_word(std::string_view text, std::size_t& at) {
  const auto start = at;
  while (at < text.size() && is_name_part(text[at])) ++at;
  const std::string word(text.substr(start, at - start));
  std::string capitals = word;
  for (char& c : capitals) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  if (std::find(kKeywords.begin(), kKeywords.end(), capitals) != kKeywords.end())
    return {Token::Kind::kKeyword, capitals, start};
  return {Token::Kind::kName, word, start};
}

std::string read_symbol(std::string_view text, std::size_t& at) {
  auto symbol = text.substr(at, 2);
  if (symbol == "!=") refuse(at, "write <> instead of !=");
  if (symbol == "==") refuse(at, "write = instead of ==");
  if (symbol != "<>" && symbol != "<=" && symbol != ">=") {
    symbol = symbol.substr(0, 1);
    if (symbol.find_first_of("=<>+-*/%(),") != 0) refuse(at, "unexpected " + printable(symbol));
  }
  at += symbol.size();
  return std::string(symbol);
}

}  // namespace

void refuse(std::size_t offset, std::string_view cause) {
  throw Error("invalid selector at position {}: {}", offset + 1, cause);
}

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  for (std::size_t at = 0; (at = text.find_first_not_of(" \t\f\r\n", at)) != std::string_view::npos;) {
    const auto start = at;
    const char first = text[at];
    if (first == '\'' || first == '"') {
      tokens.push_back(
          {first == '"' ? Token::Kind::kName : Token::Kind::kText, read_quoted(text, at), start});
    } else if (is_digit(first) || (first == '.' && at + 1 < text.size() && is_digit(text[at + 1]))) {
      tokens.push_back({Token::Kind::kNumber, read_number(text, at), start});
    } else if (is_name_part(first)) {
      tokens.push_back(read_word(text, at));
    } else {
      tokens.push_back({Token::Kind::kSymbol, read_symbol(text, at), start});
    }
  }
  tokens.push_back({Token::Kind::kEnd, "", text.size()});
  return tokens;
}

}  // namespace baton::selectors
