#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer_chain.h"
#include "base/bytes.h"

namespace baton {

// The two ordered key spaces that the log's entries change.
enum class Table : std::uint8_t {
  // Small values that may be overwritten. Readers see a change once its entry is committed.
  kState,
  // Values that are written once. Readers see an insert even before it is committed, but a removal only
  // after.
  kMessages,
};

// These numbers are part of the stored and wire formats.
enum class Operation : std::uint8_t {
  kPut = 1,
  kErase = 2,
  kEraseRange = 3,
  kInsert = 4,
  kRemove = 5,
  kRemoveRange = 6,
  kInsertWithoutValue = 7,  // How the log keeps an insert: the value is in Table::kMessages alone.
};

struct Change {
  Operation operation;
  std::string_view key;
  std::string_view value;  // For a range, the first key beyond it.
  std::string_view body;   // The rest of an insert's value, if Changes keeps it as a shared buffer.

  [[nodiscard]] std::string whole_value() const { return std::string(value).append(body); }
};

// The changes that one log entry makes to the tables. They take effect together or not at all.
class Changes {
 public:
  // An entry must fit in one frame of a link.
  static constexpr std::size_t kMaxBytes = 384 * kMiB;

  Changes() = default;
  // Shares `bytes`, without copying them. Empty if they are not something that bytes() returns.
  static std::optional<Changes> parse(Buffer bytes);

  // Table::kState.
  void put(std::string_view key, std::string_view value) { add({Operation::kPut, key, value}); }
  void erase(std::string_view key) { add({Operation::kErase, key, {}}); }
  void erase_range(std::string_view from, std::string_view to) { add({Operation::kEraseRange, from, to}); }

  // Table::kMessages. A key is inserted once in a journal's life, and never into a range that an earlier
  // entry removed. Its value is `head` followed by `body`. A small body is copied, and a large one is shared.
  void insert(std::string_view key, std::string_view head, const Buffer& body = {});
  void remove(std::string_view key) { add({Operation::kRemove, key, {}}); }
  void remove_range(std::string_view from, std::string_view to) { add({Operation::kRemoveRange, from, to}); }

  // Copies the change.
  void add(const Change& change);
  // Makes room for so many copied bytes.
  void reserve(std::size_t size) { bytes_.tail().reserve(size); }

  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  // The encoding that is stored and sent.
  [[nodiscard]] const BufferChain& bytes() const { return bytes_; }

  template <typename Visit>
  void for_each(Visit&& visit) const {
    // A change lies within one piece, except that a shared body is the whole of the next piece.
    std::optional<Change> awaiting_body;
    bytes_.for_each_piece([&](std::string_view piece) {
      if (awaiting_body) {
        awaiting_body->body = piece;
        visit(*awaiting_body);
        return awaiting_body.reset();
      }
      for (ByteReader reader(piece); !reader.rest().empty();) {
        Change change{static_cast<Operation>(reader.fixed<std::uint8_t>()), reader.sized()};
        const std::uint64_t size = reader.varint();
        change.value = reader.take(std::min<std::uint64_t>(size, reader.rest().size()));
        if (change.value.size() == size) {
          visit(change);
        } else {
          awaiting_body = change;
        }
      }
    });
  }

 private:
  // Writes a change up to its value, and returns the string to which the value is to be appended.
  std::string& start_change(Operation operation, std::string_view key, std::size_t value_bytes);

  BufferChain bytes_;
};

}  // namespace baton
