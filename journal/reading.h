#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "journal/database.h"
#include "journal/log.h"
#include "journal/records.h"

// Blocking reads of the log and the tables.
namespace baton::journal {

class MissingEntry : public Damaged {
 public:
  explicit MissingEntry(LogIndex index) : Damaged("log entry {} is missing", number(index)) {}
};

// Visits the records after `after`, up to `up_to`, until `visit` returns false.
void visit_log(const Database& database, LogIndex after, LogIndex up_to,
               const std::function<bool(LogIndex, LogRecord)>& visit);

// Fills a record's inserts with their values from Table::kMessages. Sets `omitted` if one has been removed.
Entry with_values(const Database& database, Entry entry, bool& omitted);

// These may run beside the writer.
LogRead read_log(const Database& database, LogIndex after, LogIndex up_to, std::size_t max_bytes);
Rows scan_table(const Database& database, const Scan& scan);
Tables::Values get_values(const Database& database, Table table, std::vector<std::string> keys);

// Reads every file and log entry of a database that nobody writes to. Throws Damaged.
void verify_database(const Database& database, const Cancel& cancel);

}  // namespace baton::journal
