#include "broker/definitions/stored_accounts.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "base/digest.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/text.h"
#include "broker/definitions/accounts.pb.h"
#include "broker/message/refused.h"
#include "broker/queues/format_check.h"

namespace baton::definitions {
namespace {

// In Table::kState. The version sorts first, so a read in several scans never has a newer version than rows.
constexpr std::string_view kVersionKey = "users/";
constexpr std::string_view kFileKey = "users/file";
constexpr std::string_view kRightsPrefix = "users/rights/";
constexpr std::string_view kUserPrefix = "users/user/";
constexpr std::string_view kEndOfAccounts = "users0";

std::string encode(const config::Account& account) {
  stored::Account row;
  row.set_password_hash(account.password_hash);
  row.set_certificate(account.certificate);
  row.mutable_roles()->Add(account.roles.begin(), account.roles.end());
  row.set_imported_as(account.imported_as);
  return row.SerializeAsString();
}

std::string encode(const config::Grants& grants) {
  stored::Grants row;
  for (const auto& roles : grants) row.add_rights()->mutable_names()->Add(roles.begin(), roles.end());
  return row.SerializeAsString();
}

template <typename Stored>
Stored parsed(const Row& row) {
  Stored stored;
  if (!stored.ParseFromString(row.value)) throw Error("the journal's row {} is damaged", printable(row.key));
  return stored;
}

void refuse_if(const std::string& problem) {
  if (!problem.empty()) throw Refused(Refused::Why::kInvalid, "{}", problem);
}

}  // namespace

StoredAccounts::StoredAccounts(Scheduler& loop, UserDirectory& directory, Task on_change)
    : loop_(loop), directory_(directory), on_change_(std::move(on_change)) {
  directory_.on_rehash = std::bind_front(&StoredAccounts::rehash, this);
}

void StoredAccounts::start(Tables& tables, queues::Queues& queues, Task ready,
                           std::function<void(const std::string&)> failed) {
  stop();
  load(tables, std::string(kVersionKey), {},
       [this, &queues, ready = std::move(ready), failed = std::move(failed)](const std::string& error) {
         if (!error.empty()) return failed(error);
         queues_ = &queues;
         note_file();
         if (!directory_.has_file() && !accounts_.users.empty())
           log::warning("The journal has users, but nobody has to log in until security.users_file is set");
         ready();
       });
}

void StoredAccounts::stop() {
  queues_ = nullptr;
  rehash_timer_.reset();
  lifetime_.renew();
}

void StoredAccounts::load(Tables& tables, const std::string& from, std::vector<Row> rows,
                          const std::function<void(const std::string&)>& done) {
  const auto all = std::make_shared<std::vector<Row>>(std::move(rows));
  tables.scan({.from = from, .to = std::string(kEndOfAccounts)},
              lifetime_.guard([this, &tables, all, done](Rows found) {
                std::ranges::move(found.rows, std::back_inserter(*all));
                if (found.more) {
                  const std::string next = all->back().key + '\0';
                  return load(tables, next, std::move(*all), done);
                }
                try {
                  take(*all);
                } catch (const Error& error) {
                  return done(error.what());
                }
                done("");
              }));
}

void StoredAccounts::take(const std::vector<Row>& rows) {
  config::Accounts accounts;
  version_.clear();
  file_digest_.reset();
  for (const Row& row : rows) {
    if (row.key == kVersionKey) version_ = row.value;
    if (row.key == kFileKey) file_digest_ = row.value;
    if (row.key.starts_with(kUserPrefix)) {
      const auto user = parsed<stored::Account>(row);
      accounts.users[row.key.substr(kUserPrefix.size())] = {user.password_hash(),
                                                            user.certificate(),
                                                            {user.roles().begin(), user.roles().end()},
                                                            user.imported_as()};
    } else if (row.key.starts_with(kRightsPrefix)) {
      const auto stored = parsed<stored::Grants>(row);
      config::Grants& grants = accounts.rights[row.key.substr(kRightsPrefix.size())];
      for (int i = 0; i < std::min(stored.rights_size(), static_cast<int>(grants.size())); ++i)
        grants.at(i).assign(stored.rights(i).names().begin(), stored.rights(i).names().end());
    }
  }
  accounts_ = accounts;
  directory_.replace(std::move(accounts));
  on_change_();
}

void StoredAccounts::follow(Tables& tables) {
  tables.get(Table::kState, {std::string(kVersionKey)},
             lifetime_.guard([this, &tables](const Tables::Values& rows) {
               if (rows.front().value_or("") == version_) return;
               load(tables, std::string(kVersionKey), {}, [](const std::string& error) {
                 if (!error.empty()) log::error("Cannot read the journal's users: {}", error);
               });
             }));
}

void StoredAccounts::forget() {
  if (version_.empty()) return;
  lifetime_.renew();
  take({});
}

std::string StoredAccounts::warning() const {
  if (queues_ != nullptr || file_digest_.value_or(directory_.file_digest()) == directory_.file_digest())
    return "";
  return "This member's users file differs from the live member's, so a failover would change who may log "
         "in. Give every member the same file, and send each SIGHUP.";
}

void StoredAccounts::write(const std::string& key, const std::optional<std::string>& value) {
  queues::require_feature_level(queues_->feature_level(), FeatureLevel::k2, "keeping users in the journal");
  Changes changes;
  value ? changes.put(key, *value) : changes.erase(key);
  changes.put(kVersionKey, version_ = Uuid::random().text());
  queues_->backlogs().write(changes, {});
}

void StoredAccounts::note_file() {
  if (queues_ != nullptr && queues_->feature_level() >= FeatureLevel::k2 &&
      file_digest_.value_or("") != directory_.file_digest())
    write(std::string(kFileKey), file_digest_ = directory_.file_digest());
  on_change_();
}

void StoredAccounts::set_user(const std::string& name, const config::Account& account) {
  refuse_if(config::account_problem(name, account));
  if (!accounts_.users.contains(name) && accounts_.users.size() >= config::Accounts::kMaxUsers)
    throw Refused(Refused::Why::kLimit, "the journal already has {} users", accounts_.users.size());
  write(std::string(kUserPrefix) + name, encode(account));
  accounts_.users[name] = account;
}

void StoredAccounts::remove_user(const std::string& name) {
  if (!accounts_.users.contains(name))
    throw Refused(Refused::Why::kNotFound, "the journal has no user '{}'", name);
  write(std::string(kUserPrefix) + name, std::nullopt);
  accounts_.users.erase(name);
}

void StoredAccounts::set_rights(const std::string& pattern, const config::Grants& grants) {
  refuse_if(config::grants_problem(pattern, grants));
  if (!accounts_.rights.contains(pattern) && accounts_.rights.size() >= config::Accounts::kMaxPatterns)
    throw Refused(Refused::Why::kLimit, "the journal already has rights for {} patterns",
                  accounts_.rights.size());
  write(std::string(kRightsPrefix) + pattern, encode(grants));
  accounts_.rights[pattern] = grants;
}

void StoredAccounts::remove_rights(const std::string& pattern) {
  if (!accounts_.rights.contains(pattern))
    throw Refused(Refused::Why::kNotFound, "the journal has no rights for '{}'", pattern);
  write(std::string(kRightsPrefix) + pattern, std::nullopt);
  accounts_.rights.erase(pattern);
}

void StoredAccounts::when_in_force(Task done) {
  queues_->when_committed(lifetime_.guard([this, committed = accounts_, done = std::move(done)] {
    directory_.replace(committed);
    on_change_();
    done();
  }));
}

void StoredAccounts::rehash(const std::string& user, const std::string& hash,
                            const std::string& better_hash) {
  const auto found = accounts_.users.find(user);
  if (queues_ == nullptr || found == accounts_.users.end() || found->second.password_hash != hash) return;
  config::Account account = found->second;
  account.password_hash = better_hash;
  account.imported_as = sha256(hash);
  set_user(user, account);
  // After a move, thousands of users may log in at once.
  if (rehash_timer_) return;
  rehash_timer_ = loop_.after(1s, [this] {
    rehash_timer_.reset();
    when_in_force([] {});
  });
}

}  // namespace baton::definitions
