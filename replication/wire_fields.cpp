#include "replication/wire_fields.h"

#include <cstdint>

#include "base/bytes.h"

namespace baton::message {
namespace {

// The low three bits of a tag.
constexpr std::uint64_t kWireTypeMask = 7;
constexpr std::uint64_t kVarintType = 0;
constexpr std::uint64_t kFixed64Type = 1;
constexpr std::uint64_t kDelimitedType = 2;
constexpr std::uint64_t kFixed32Type = 5;

std::uint64_t delimited_tag(int field) { return (static_cast<std::uint64_t>(field) << 3) | kDelimitedType; }

}  // namespace

void put_field_head(std::string& out, int field, std::size_t value_bytes) {
  put_varint(out, delimited_tag(field));
  put_varint(out, value_bytes);
}

bool starts_with_field(std::string_view message, int field) {
  return ByteReader(message).varint() == delimited_tag(field);
}

std::optional<SplitMessage> split_off_field(std::string_view message, int field) {
  SplitMessage split;
  for (ByteReader in(message); !in.rest().empty();) {
    const std::string_view start = in.rest();
    const std::uint64_t tag = in.varint();
    std::string_view value;
    switch (tag & kWireTypeMask) {
      case kVarintType:
        in.varint();
        break;
      case kFixed64Type:
        in.take(sizeof(std::uint64_t));
        break;
      case kDelimitedType:
        value = in.sized();
        break;
      case kFixed32Type:
        in.take(sizeof(std::uint32_t));
        break;
      default:
        return std::nullopt;
    }
    if (!in.ok()) return std::nullopt;
    if (tag == delimited_tag(field)) {
      split.values.push_back(value);
    } else {
      split.rest.append(start.substr(0, start.size() - in.rest().size()));
    }
  }
  return split;
}

}  // namespace baton::message
