#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace baton {

// A host name or IP address, and a port. Names are resolved when they are used.
struct Address {
  std::string host;
  std::uint16_t port = 0;

  // "host:port" or "[::1]:port", with a port from 1 to 65535.
  static std::optional<Address> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  auto operator<=>(const Address&) const = default;
};

}  // namespace baton
