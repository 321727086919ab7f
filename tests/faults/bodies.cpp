#include "tests/faults/bodies.h"

#include <fmt/core.h>

#include "base/bytes.h"
#include "base/parse.h"

namespace baton::faults {
namespace {

std::size_t filling_bytes(const MessageId& id) {
  if (id.producer == kFreighter && id.number % 5 == 0) return id.number % 200 == 50 ? 6 * kMiB : 300 * kKiB;
  // A few span several frames, and are large messages to a Core client.
  return id.number % 1000 == 999 ? 200'000 : id.number % 200;
}

}  // namespace

std::string body_of(const MessageId& id) {
  return duplicate_id_of(id) + ":" + std::string(filling_bytes(id), static_cast<char>('a' + id.number % 26));
}

MessageId id_of(const std::string& body) {
  const std::string start = body.substr(0, 40);
  if (const auto parts = split(start, ':'); parts.size() >= 2) {
    MessageId id{parts[0], parse_number(parts[1]).value_or(0)};
    if (body == body_of(id)) return id;
  }
  return {"damaged " + start};
}

std::string duplicate_id_of(const MessageId& id) { return fmt::format("{}:{}", id.producer, id.number); }

}  // namespace baton::faults
