#include "journal/changes.h"

#include <utility>

namespace baton {
namespace {

// Copying a smaller body costs less than keeping track of it.
constexpr std::size_t kSmallestSharedBody = 16 * kKiB;
// In a large entry, such as a transaction's, memory counts for more, so smaller bodies are shared too.
constexpr std::size_t kLargeChangesBytes = 4 * kMiB;
constexpr std::size_t kSmallestSharedBodyWhenLarge = 2 * kKiB;
// A string that grows is copied as a whole now and then, so none grows far beyond this.
constexpr std::size_t kFullPieceBytes = 2 * kMiB;

}  // namespace

std::optional<Changes> Changes::parse(Buffer bytes) {
  for (ByteReader reader(bytes); !reader.rest().empty();) {
    const Change change{static_cast<Operation>(reader.fixed<std::uint8_t>()), reader.sized(), reader.sized()};
    if (!reader.ok() || change.operation < Operation::kPut ||
        change.operation > Operation::kInsertWithoutValue) {
      return std::nullopt;
    }
    const bool range =
        change.operation == Operation::kEraseRange || change.operation == Operation::kRemoveRange;
    if (range && change.value < change.key) return std::nullopt;
  }
  Changes changes;
  changes.bytes_.share(std::move(bytes));
  return changes;
}

void Changes::insert(std::string_view key, std::string_view head, const Buffer& body) {
  if (body.size() < (bytes_.size() < kLargeChangesBytes ? kSmallestSharedBody : kSmallestSharedBodyWhenLarge))
    return add({Operation::kInsert, key, head, body});
  start_change(Operation::kInsert, key, head.size() + body.size()).append(head);
  bytes_.share(body);
}

void Changes::add(const Change& change) {
  std::string& out = start_change(change.operation, change.key, change.value.size() + change.body.size());
  out.append(change.value).append(change.body);
}

std::string& Changes::start_change(Operation operation, std::string_view key, std::size_t value_bytes) {
  if (bytes_.tail().size() >= kFullPieceBytes) bytes_.share({});
  std::string& out = bytes_.tail();
  out.push_back(static_cast<char>(operation));
  put_sized(out, key);
  put_varint(out, value_bytes);
  return out;
}

}  // namespace baton
