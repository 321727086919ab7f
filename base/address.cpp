#include "base/address.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace baton {

std::optional<Address> Address::parse(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  auto host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const std::string_view marks = bracketed ? ".-_:%" : ".-_";
  const auto allowed = [marks](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || marks.find(c) != std::string_view::npos;
  };
  if (host.empty() || host.size() > 253 || !std::ranges::all_of(host, allowed)) return std::nullopt;

  Address address{std::string(host)};
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data() + colon + 1, end, address.port).ptr != end || address.port == 0)
    return std::nullopt;
  return address;
}

std::string Address::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

}  // namespace baton
