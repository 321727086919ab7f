#pragma once

#include <cstddef>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/scheduler.h"
#include "base/worker.h"
#include "broker/access/access.h"
#include "config/users.h"

namespace baton {

// The users file, in memory, and the checking of passwords against it. Used on the event loop.
class UserDirectory {
 public:
  static constexpr std::size_t kMaxWaitingLogins = 4096;

  // Reads `file`, or throws a UsageError. With an empty path there are no users, and every login is accepted.
  UserDirectory(Scheduler& loop, std::filesystem::path file);

  // For logins from now on, and for the rights of those who are logged in.
  void replace(config::Users users);

  [[nodiscard]] Handle log_in(const std::string& user, const std::string& password,
                              std::function<void(Login)> done);
  [[nodiscard]] bool has_file() const { return !file_.empty(); }
  [[nodiscard]] bool has(const std::string& user) const { return users_.contains(user); }
  // None for a user who is not, or no longer, in the file. All if there is no file.
  [[nodiscard]] const config::Rights& rights_of(const std::string& user) const;

 private:
  struct Attempt {
    std::string user;
    std::string password;
    std::string fingerprint;
    std::function<void(Login)> done;
  };

  [[nodiscard]] bool known_to_match(const Attempt& attempt) const;
  void answer(std::weak_ptr<Attempt> attempt, Login login);
  void check_next();
  void on_checked(const std::weak_ptr<Attempt>& waiting, const std::string& hash, bool matches);

  Scheduler& loop_;
  const std::filesystem::path file_;
  config::Users users_;
  // The fingerprint of the password behind each hash that has matched. After a failover every client logs in
  // at once, and most share a user.
  std::map<std::string, std::string> matched_;
  std::deque<std::weak_ptr<Attempt>> waiting_;
  bool checking_ = false;
  Lifetime lifetime_;
  Worker worker_{"passwords"};
};

// One listener's view of the users.
class ListenerAccess final : public Access {
 public:
  ListenerAccess(UserDirectory& users, bool anonymous) : users_(users), anonymous_(anonymous) {}

  [[nodiscard]] bool allows_anonymous() const override { return anonymous_; }
  [[nodiscard]] Handle log_in(const std::string& user, const std::string& password,
                              std::function<void(Login)> done) override {
    return users_.log_in(user, password, std::move(done));
  }
  [[nodiscard]] bool knows(const std::string& user) const override {
    return !users_.has_file() || users_.has(user);
  }
  [[nodiscard]] bool allows(const std::string& user, config::Right right,
                            std::string_view address) const override {
    return user.empty() ? anonymous_ : users_.rights_of(user).allows(right, address);
  }

 private:
  UserDirectory& users_;
  const bool anonymous_;
};

}  // namespace baton
