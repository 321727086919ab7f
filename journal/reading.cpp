#include "journal/reading.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "journal/body_index.h"

namespace baton::journal {

void visit_log(const Database& database, LogIndex after, LogIndex up_to,
               const std::function<bool(LogIndex, LogRecord)>& visit) {
  LogIndex next = after + 1;
  bool wanted = true;
  database.scan(Family::kLog, log_key(next), log_key(up_to + 1),
                [&](std::string_view key, std::string_view value) {
                  if (key != log_key(next)) return false;
                  wanted = visit(next, decode_record(value));
                  next = next + 1;
                  return wanted;
                });
  if (wanted && next <= up_to) throw MissingEntry(next);
}

Entry with_values(const Database& database, Entry entry, bool& omitted) {
  Changes whole;
  entry.changes.for_each([&](const Change& change) {
    if (change.operation != Operation::kInsertWithoutValue) {
      whole.add(change);
    } else if (auto value = database.get(Family::kMessages, change.key)) {
      whole.insert(change.key, {}, std::move(*value));
    } else {
      whole.add(change);
      omitted = true;
    }
  });
  entry.changes = std::move(whole);
  return entry;
}

LogRead read_log(const Database& database, LogIndex after, LogIndex up_to, std::size_t max_bytes) {
  LogRead read;
  std::size_t bytes = 0;
  const auto collect = [&](LogIndex /*index*/, LogRecord record) {
    read.entries.push_back(
        std::make_shared<Entry>(with_values(database, std::move(record.entry), read.omitted)));
    bytes += read.entries.back()->weight();
    return bytes < max_bytes;
  };
  std::optional<LogIndex> missing;
  try {
    visit_log(database, after, up_to, collect);
  } catch (const MissingEntry&) {
    missing = after + read.entries.size() + 1;
  }
  // The writer may have trimmed or cut the log since this read was asked for. Entries before the log's start
  // cannot be trusted even if they were found: deleting a file can uncover an older entry that had been cut.
  const StoredState state = load_state(database);
  if (after < state.trimmed) return {};
  if (missing && *missing <= state.last && !database.get(Family::kLog, log_key(*missing)))
    throw MissingEntry(*missing);
  return read;
}

Rows scan_table(const Database& database, const Scan& scan) {
  Rows found;
  std::size_t bytes = 0;
  const std::size_t prefix = scan.table == Table::kState ? state_key({}).size() : 0;
  const auto collect = [&](std::string_view key, std::string_view value) {
    key.remove_prefix(prefix);
    found.rows.push_back({std::string(key), std::string(value)});
    bytes += key.size() + value.size();
    found.more = found.rows.size() >= scan.max_rows || bytes >= scan.max_bytes;
    return !found.more;
  };
  if (scan.table == Table::kState) {
    database.scan(Family::kState, state_key(scan.from),
                  scan.to.empty() ? std::string(kStateKeysEnd) : state_key(scan.to), collect);
  } else {
    database.scan(Family::kMessages, scan.from, scan.to, collect);
  }
  return found;
}

Tables::Values get_values(const Database& database, Table table, std::vector<std::string> keys) {
  if (table == Table::kMessages) return database.get(Family::kMessages, keys);
  for (auto& key : keys) key = state_key(key);
  return database.get(Family::kState, keys);
}

void verify_database(const Database& database, const Cancel& cancel) {
  database.verify_files(cancel);
  check_body_files(database);
  verify_bodies(database, cancel);
  const StoredState state = load_state(database);
  std::optional<std::uint64_t> end;
  visit_log(database, state.trimmed, state.last, [&](LogIndex index, const LogRecord& record) {
    check_cancel(cancel);
    if (end && *end != record.start)
      throw Damaged("log entry {} does not follow the one before", number(index));
    end = record.end;
    const auto& opens = record.entry.opens;
    if (opens && !state.history.empty() && index >= state.history.front().first_index &&
        std::find(state.history.begin(), state.history.end(), *opens) == state.history.end()) {
      throw Damaged("its history lacks the activation of log entry {}", number(index));
    }
    return true;
  });
  if (end && *end != state.log_end) throw Damaged("its log does not end where its progress record says");
}

}  // namespace baton::journal
