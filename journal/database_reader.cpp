#include "journal/database_reader.h"

#include <optional>
#include <utility>

#include "journal/reading.h"

namespace baton::journal {

template <typename Result, typename Read>
void DatabaseReader::read_applied(LogIndex applied, Read read, std::function<void(Result)> done) {
  if (database_ == nullptr) return;
  calls_.run<Result>(
      database_->reader(),
      [open = database_, applied, read = std::move(read)]() mutable -> std::optional<Result> {
        try {
          if (open->writer().await_applied(applied)) return read(open->database());
        } catch (const std::exception& failure) {
          open->fail(failure);
        }
        return std::nullopt;
      },
      std::move(done));
}

void DatabaseReader::scan(Scan scan, std::function<void(Rows)> done) {
  read_applied(
      state_.committed,
      [scan = std::move(scan)](const Database& database) { return scan_table(database, scan); },
      std::move(done));
}

void DatabaseReader::get(Table table, std::vector<std::string> keys, std::function<void(Values)> done) {
  read_applied(
      state_.committed,
      [table, keys = std::move(keys)](const Database& database) mutable {
        return get_values(database, table, std::move(keys));
      },
      std::move(done));
}

void DatabaseReader::read_entries(LogIndex after, LogIndex up_to, std::size_t max_bytes,
                                  std::function<void(LogRead)> done) {
  read_applied(
      LogIndex{},
      [after, up_to, max_bytes](const Database& database) {
        return read_log(database, after, up_to, max_bytes);
      },
      std::move(done));
}

}  // namespace baton::journal
