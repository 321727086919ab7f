#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "journal/changes.h"
#include "journal/log_index.h"
#include "journal/saved.h"

namespace baton::journal {

class Database;

// The entries of a saved item that the member's present journal never had. Calls block, and throw Damaged.
class DivergedLog {
 public:
  // The item cannot tell which entries those are. The message says why.
  class Unknown : public Error {
   public:
    using Error::Error;
  };

  // Throws Unknown.
  explicit DivergedLog(const SavedItem& item);
  ~DivergedLog();

  // Visits each entry's changes, oldest first. An insert may come without its value.
  void visit(const std::function<void(const Changes&)>& visit) const;
  // A row of Table::kMessages that one of the entries inserted. It may be missing if a later one removed it.
  [[nodiscard]] std::optional<std::string> row(const std::string& key) const;

 private:
  void open_cut();
  void open_journal(const SavedItem& item);

  Path path_;
  // A cut's file has no index, so its rows are kept in memory. It holds only what was waiting for a commit.
  std::map<std::string, std::string> cut_rows_;
  std::unique_ptr<Database> journal_;  // Null for a cut.
  LogIndex prefix_{};
  LogIndex last_{};
};

}  // namespace baton::journal
