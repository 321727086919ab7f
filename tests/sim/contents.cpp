#include "tests/sim/contents.h"

#include <string>
#include <utility>

#include "base/assert.h"

namespace baton::sim {
namespace {

void erase_rows(std::map<std::string_view, std::string_view>& rows, const Change& change) {
  if (change.operation == Operation::kErase || change.operation == Operation::kRemove) {
    rows.erase(change.key);
  } else {
    rows.erase(rows.lower_bound(change.key), rows.lower_bound(change.value));
  }
}

bool removes_messages(const Change& change) {
  return change.operation == Operation::kRemove || change.operation == Operation::kRemoveRange;
}

}  // namespace

void Contents::append(const EntryPtr& entry) {
  std::uint64_t hash =
      (hashes_.empty() ? 0 : hashes_.back() * 31) + (entry->opens ? entry->opens->version.token : 0);
  entry->changes.for_each([&](const Change& change) {
    hash += std::hash<std::string_view>{}(change.key);
    // A message's value is not hashed, because catch-up may leave it out.
    if (change.operation == Operation::kPut) hash += std::hash<std::string_view>{}(change.value);
    if (change.operation == Operation::kInsertWithoutValue) omitted_.emplace(change.key, "");
    if (change.operation != Operation::kInsert) return;
    const bool inserted = messages_.emplace(change.key, change.value).second;
    BATON_ASSERT(inserted, "a message's key was inserted twice");
  });
  state.extend(*entry);
  entries_.push_back(entry);
  hashes_.push_back(hash);
}

void Contents::commit(LogIndex index) {
  while (state.committed < index) {
    state.committed = state.committed + 1;
    entry(state.committed).changes.for_each([this](const Change& change) {
      if (change.operation == Operation::kPut) {
        state_rows_.insert_or_assign(change.key, change.value);
      } else if (change.operation == Operation::kErase || change.operation == Operation::kEraseRange) {
        erase_rows(state_rows_, change);
      } else if (removes_messages(change)) {
        erase_rows(messages_, change);
        erase_rows(omitted_, change);
      }
    });
  }
  state.drop_met_needs();
}

void Contents::cut_after(LogIndex index) {
  for (; entries_.size() > number(index); entries_.pop_back()) {
    entries_.back()->changes.for_each([this](const Change& change) {
      if (change.operation == Operation::kInsert) messages_.erase(change.key);
      if (change.operation == Operation::kInsertWithoutValue) omitted_.erase(change.key);
    });
  }
  hashes_.resize(number(index));
  state.cut_after(index);
}

void Contents::lose_after(LogIndex index) {
  Contents rebuilt;
  for (std::size_t i = 0; i < number(index); ++i) rebuilt.append(entries_[i]);
  rebuilt.commit(std::min(index, state.committed));
  rebuilt.state.marks = state.marks;
  rebuilt.state.journal_id = state.journal_id;
  *this = std::move(rebuilt);
}

Rows Contents::scan(const Scan& scan) const {
  const TableRows& rows = rows_of(scan.table);
  Rows found;
  std::size_t bytes = 0;
  for (auto row = rows.lower_bound(scan.from);
       !found.more && row != rows.end() && (scan.to.empty() || row->first < scan.to); ++row) {
    found.rows.push_back({std::string(row->first), std::string(row->second)});
    bytes += row->first.size() + row->second.size();
    found.more = found.rows.size() >= scan.max_rows || bytes >= scan.max_bytes;
  }
  return found;
}

std::optional<std::string_view> Contents::get(Table table, std::string_view key) const {
  const auto row = rows_of(table).find(key);
  return row == rows_of(table).end() ? std::nullopt : std::optional(row->second);
}

bool Contents::lacks_a_message() const {
  TableRows lacking = omitted_;
  for (std::size_t i = number(state.committed); i < entries_.size(); ++i) {
    entries_[i]->changes.for_each([&](const Change& change) {
      if (removes_messages(change)) erase_rows(lacking, change);
    });
  }
  return !lacking.empty();
}

}  // namespace baton::sim
