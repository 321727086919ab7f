#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace baton {

// The two ordered key spaces that the log's entries change.
enum class Table : std::uint8_t {
  kState,     // Small values that may be overwritten. A change shows once its entry is committed.
  kMessages,  // Values that are written once. An insert shows before it is committed, a removal after.
};

// The numbers are stored and sent.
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
};

// What one log entry does, all of it or none.
class Changes {
 public:
  // An entry must fit in one frame of a link.
  static constexpr std::size_t kMaxBytes = 384 * kMiB;

  Changes() = default;
  // Empty if `bytes` is not something that bytes() returns.
  static std::optional<Changes> parse(std::string bytes);

  // Table::kState.
  void put(std::string_view key, std::string_view value) { add({Operation::kPut, key, value}); }
  void erase(std::string_view key) { add({Operation::kErase, key, {}}); }
  void erase_range(std::string_view from, std::string_view to) { add({Operation::kEraseRange, from, to}); }

  // Table::kMessages. A key is inserted once in a journal's life, and never into a range that an earlier
  // entry removed. Its value is `head` followed by `body`.
  void insert(std::string_view key, std::string_view head, std::string_view body = {});
  void remove(std::string_view key) { add({Operation::kRemove, key, {}}); }
  void remove_range(std::string_view from, std::string_view to) { add({Operation::kRemoveRange, from, to}); }

  void add(const Change& change);
  void reserve(std::size_t size) { bytes_.reserve(size); }

  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

  template <typename Visit>
  void for_each(Visit&& visit) const {
    for (ByteReader reader(bytes_); !reader.rest().empty();) visit(read(reader));
  }

 private:
  static Change read(ByteReader& reader) {
    return {static_cast<Operation>(reader.fixed<std::uint8_t>()), reader.sized(), reader.sized()};
  }

  std::string bytes_;
};

}  // namespace baton
