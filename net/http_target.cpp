#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "net/http.h"

namespace baton::net {
namespace {

std::optional<std::string> percent_decode(std::string_view text, bool plus_is_space) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += plus_is_space && text[i] == '+' ? ' ' : text[i];
      continue;
    }
    const auto digits = text.substr(i + 1, 2);
    unsigned char byte = 0;
    if (digits.size() != 2 || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end())
      return std::nullopt;
    decoded += static_cast<char>(byte);
    i += 2;
  }
  return decoded;
}

// Takes what comes before `separator` off `text`, and the separator too.
std::string_view take_until(std::string_view& text, char separator) {
  const auto taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

}  // namespace

std::optional<HttpTarget> HttpTarget::parse(std::string_view target) {
  if (!target.starts_with('/')) return std::nullopt;
  HttpTarget parsed;
  for (auto path = take_until(target, '?').substr(1); !path.empty();) {
    auto segment = percent_decode(take_until(path, '/'), false);
    if (!segment) return std::nullopt;
    parsed.path.push_back(std::move(*segment));
  }
  while (!target.empty()) {
    auto pair = take_until(target, '&');
    const auto name = percent_decode(take_until(pair, '='), true);
    const auto value = percent_decode(pair, true);
    if (!name || !value) return std::nullopt;
    if (!name->empty()) parsed.query.emplace(*name, *value);
  }
  return parsed;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || std::string_view("-._~").find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

}  // namespace baton::net
