#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "journal/changes.h"
#include "journal/disk_space.h"

namespace baton {

struct Row {
  std::string key;
  std::string value;
};

struct Scan {
  Table table = Table::kState;
  std::string from;
  std::string to;  // The first key beyond the scan. Empty for the table's end.
  std::size_t max_rows = 4096;
  std::size_t max_bytes = kMiB;  // The row that crosses this limit is the last.
};

struct Rows {
  std::vector<Row> rows;
  bool more = false;  // A limit ended the scan, so there may be rows after the last one.
};

// Reads the tables off the event loop. A read sees every entry that was committed when it was asked for, and
// perhaps later ones. Answers come on the loop, in the order of asking. A read that fails is never answered:
// the journal has failed, and that ends the member's role.
class Tables {
 public:
  using Values = std::vector<std::optional<std::string>>;

  virtual ~Tables() = default;

  virtual void scan(Scan scan, std::function<void(Rows)> done) = 0;
  virtual void get(Table table, std::vector<std::string> keys, std::function<void(Values)> done) = 0;
  // Measured at most a second ago, but its room already counts every entry that was appended.
  [[nodiscard]] virtual DiskSpace disk_space() const = 0;
};

}  // namespace baton
