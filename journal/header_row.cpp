#include "journal/header_row.h"

#include <limits>

#include "base/bytes.h"

namespace baton {

std::string HeaderRow::encode() const {
  std::string value;
  put_varint(value, number(level));
  put_varint(value, next_id);
  return value;
}

std::optional<HeaderRow> HeaderRow::decode(std::string_view value) {
  ByteReader in(value);
  const std::uint64_t level = in.varint();
  const std::uint64_t next_id = in.varint();
  if (!in.ok() || level == 0 || level > std::numeric_limits<std::uint32_t>::max()) return std::nullopt;
  return HeaderRow{static_cast<FeatureLevel>(level), next_id};
}

std::optional<HeaderRow> HeaderRow::written_by(const Changes& changes) {
  std::optional<HeaderRow> header;
  changes.for_each([&header](const Change& change) {
    if (change.operation == Operation::kPut && change.key == kKey) header = decode(change.value);
  });
  return header;
}

}  // namespace baton
