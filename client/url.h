#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"

namespace baton::client {

struct Url {
  Address address;
  bool tls = false;

  // "amqp://host:5672"
  [[nodiscard]] std::string text() const;
  bool operator==(const Url&) const = default;
};

// Reads a list such as "amqp://a:5672,amqps://b,c:5673". Throws a UsageError, also for credentials in a URL.
std::vector<Url> parse_urls(std::string_view list);

}  // namespace baton::client
