#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "broker/message/message.h"
#include "journal/changes.h"

namespace baton::queues {

// Finds the messages that were first stored in the last entries of a log, and that a queue or backlog still
// holds at its end. If another journal has the entries before those, these are the messages that it lacks.
//
// The log has the keys of inserted rows but not their values, and a row's value is gone once the row is
// removed. So this follows each message from key to key, and reads only the rows that are left.
class Unshipped {
 public:
  using ReadRow = std::function<std::optional<std::string>(const std::string& key)>;

  // Takes each of those entries, oldest first.
  void add_entry(const Changes& changes);
  // Visits each message once, in the order in which they were first stored, until `visit` returns false.
  // Returns how many it passed over because they cannot be decoded.
  std::uint64_t visit(const ReadRow& read, const std::function<bool(const Message&)>& visit) const;

 private:
  // How a message was first stored: as a row of its own, or as a shared body with the rows that refer to it.
  struct Send {
    std::uint64_t number = 0;  // Rises in the order of the log.
    std::uint64_t entry = 0;
    std::uint64_t schedule_id = 0;  // 0 unless it was a row of its own in a schedule.
  };

  void on_insert(std::string_view key);
  void on_remove(std::string_view key);

  std::map<std::string, Send, std::less<>> rows_;  // The rows that are left, without shared bodies.
  std::uint64_t entries_ = 0;
  std::uint64_t sends_ = 0;
  std::optional<Send> removed_;  // Of the last row removed. Empty if its message is older than the entries.
  // The next `rows_to_come_` rows hold one message, whose send is `coming_`. That is empty for an older one.
  std::uint64_t rows_to_come_ = 0;
  std::optional<Send> coming_;
  std::string count_key_;  // Where the newest shared body's number of references goes, if it has several.
};

}  // namespace baton::queues
