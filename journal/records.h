#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "journal/database.h"
#include "journal/entry.h"
#include "journal/journal_state.h"

// The keys and values of format 1, which docs/journal.md lists. Decoding throws Damaged.
namespace baton::journal {

// Table::kState shares its family with the journal's own records.
std::string state_key(std::string_view key);
inline constexpr std::string_view kStateKeysEnd = "t";

std::string log_key(LogIndex index);

// An entry as the log keeps it.
struct LogRecord {
  std::uint64_t start = 0;  // The size of all earlier records, trimmed ones too.
  std::uint64_t end = 0;    // The next record's start.
  Entry entry;
};

std::string encode_record(std::uint64_t start, const Entry& entry);
std::uint64_t record_weight(std::string_view encoded);
LogRecord decode_record(std::string_view encoded);

struct StoredState : JournalState {
  std::uint64_t log_end = 0;  // The last record's end.
};

// The state is kept in three records, which change at different rates.
void put_identity(Database::Batch& batch, const StoredState& state);  // Marks, journal ID, trimmed and needs.
void put_history(Database::Batch& batch, const StoredState& state);
void put_progress(Database::Batch& batch, const StoredState& state);  // The rest.
StoredState load_state(const Database& database);

}  // namespace baton::journal
