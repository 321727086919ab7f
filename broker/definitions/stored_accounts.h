#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "broker/access/user_directory.h"
#include "broker/queues/queues.h"
#include "journal/tables.h"

namespace baton::definitions {

// Keeps the users and rights in the journal, and gives what is committed to the UserDirectory. The live
// member changes them. A member that follows only reads them, for its admin port.
class StoredAccounts {
 public:
  // `on_change` is called when rights may have been withdrawn, or warning() has changed.
  StoredAccounts(Scheduler& loop, UserDirectory& directory, Task on_change);

  // ---- While the member is live

  void start(Tables& tables, queues::Queues& queues, Task ready,
             std::function<void(const std::string&)> failed);
  void stop();

  // With the changes that are not in force yet.
  [[nodiscard]] const config::Accounts& current() const { return accounts_; }
  // Each throws Refused, or changes the open batch. Call when_in_force() afterwards.
  void set_user(const std::string& name, const config::Account& account);
  void remove_user(const std::string& name);
  void set_rights(const std::string& pattern, const config::Grants& grants);
  void remove_rights(const std::string& pattern);
  void when_in_force(Task done);
  // Stores the digest of this member's users file, with which the others compare theirs.
  void note_file();

  // ---- While it is not

  // Reads them again if they have changed. The tables must be current.
  void follow(Tables& tables);
  // The journal is not current, so only the users file counts.
  void forget();
  // That this member's users file is not the live member's, or empty.
  [[nodiscard]] std::string warning() const;

 private:
  void load(Tables& tables, const std::string& from, std::vector<Row> rows,
            const std::function<void(const std::string& error)>& done);
  void take(const std::vector<Row>& rows);
  void write(const std::string& key, const std::optional<std::string>& value);
  void rehash(const std::string& user, const std::string& hash, const std::string& better_hash);

  Scheduler& loop_;
  UserDirectory& directory_;
  Task on_change_;
  queues::Queues* queues_ = nullptr;  // Null unless live.
  config::Accounts accounts_;
  std::string version_;                     // Changes with every write. Empty if there has been none.
  std::optional<std::string> file_digest_;  // The live member's.
  Handle rehash_timer_;
  Lifetime lifetime_;
};

}  // namespace baton::definitions
