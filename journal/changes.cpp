#include "journal/changes.h"

namespace baton {

std::optional<Changes> Changes::parse(std::string bytes) {
  for (ByteReader reader(bytes); !reader.rest().empty();) {
    const Change change = read(reader);
    if (!reader.ok() || change.operation < Operation::kPut ||
        change.operation > Operation::kInsertWithoutValue) {
      return std::nullopt;
    }
    const bool range =
        change.operation == Operation::kEraseRange || change.operation == Operation::kRemoveRange;
    if (range && change.value < change.key) return std::nullopt;
  }
  Changes changes;
  changes.bytes_ = std::move(bytes);
  return changes;
}

void Changes::insert(std::string_view key, std::string_view head, std::string_view body) {
  bytes_.push_back(static_cast<char>(Operation::kInsert));
  put_sized(bytes_, key);
  put_varint(bytes_, head.size() + body.size());
  bytes_.append(head).append(body);
}

void Changes::add(const Change& change) {
  bytes_.push_back(static_cast<char>(change.operation));
  put_sized(bytes_, change.key);
  put_sized(bytes_, change.value);
}

}  // namespace baton
