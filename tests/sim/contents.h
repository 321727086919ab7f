#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "journal/log.h"

namespace baton::sim {

// What a journal holds: its log, and the two tables that the log's entries make. Trimmed entries stay,
// because the tables point into them.
class Contents {
 public:
  // Nothing of `entry` may be shared with the product, which counts its own buffers against a memory budget.
  void append(const EntryPtr& entry);
  void commit(LogIndex index);
  void cut_after(LogIndex index);
  // As damage does: committed entries go too.
  void lose_after(LogIndex index);

  [[nodiscard]] const Entry& entry(LogIndex index) const { return *entries_.at(number(index) - 1); }
  // A hash of the entries up to `index`, so that two logs are compared in one step.
  [[nodiscard]] std::uint64_t hash_up_to(LogIndex index) const { return hashes_[number(index) - 1]; }

  [[nodiscard]] Rows scan(const Scan& scan) const;
  [[nodiscard]] std::optional<std::string_view> get(Table table, std::string_view key) const;
  [[nodiscard]] std::size_t message_rows() const { return messages_.size(); }
  // Catch-up has left out a message that no entry here removes.
  [[nodiscard]] bool lacks_a_message() const;

  JournalState state;

 private:
  using TableRows = std::map<std::string_view, std::string_view>;

  [[nodiscard]] const TableRows& rows_of(Table table) const {
    return table == Table::kState ? state_rows_ : messages_;
  }

  std::vector<EntryPtr> entries_;
  std::vector<std::uint64_t> hashes_;
  TableRows state_rows_;
  TableRows messages_;
  TableRows omitted_;  // Messages that came without their values, until a removal of them is committed.
};

}  // namespace baton::sim
