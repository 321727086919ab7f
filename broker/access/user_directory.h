#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "broker/access/access.h"
#include "broker/access/login_queue.h"
#include "broker/access/login_tokens.h"
#include "broker/access/password_threads.h"
#include "broker/access/roles.h"
#include "config/users.h"

namespace baton {

enum class LoginPort { kClients, kAdmin };

struct LoginStatistics {
  std::uint64_t waiting = 0;
  std::uint64_t right_passwords = 0;  // These two count hashes, not logins.
  std::uint64_t wrong_passwords = 0;
  std::uint64_t turned_away = 0;
};

// The users of the users file and of the journal, and the checking of their passwords. If both have a name,
// the journal's password counts, and the rights add up. A password that has been checked once
// is accepted from then on without waiting. Used on the event loop, and must outlive its handles.
class UserDirectory {
 public:
  static constexpr std::size_t kMaxWaitingClientLogins = 4096;
  // Well below the admin port's limit on connections, so that logins cannot take them all.
  static constexpr std::size_t kMaxWaitingAdminLogins = 64;

  // Reads `file`, or throws a UsageError. With an empty path there are no users, and every login is accepted.
  UserDirectory(Scheduler& loop, std::filesystem::path file,
                std::size_t threads = PasswordThreads::default_count());

  // The new users apply at once: to logins that have no answer yet, and to the rights of those who are logged
  // in.
  void replace(config::Users users);
  void replace(config::Accounts accounts);

  // Called when a user of the journal has logged in with one of Artemis's hashes.
  std::function<void(const std::string& user, const std::string& hash, const std::string& better_hash)>
      on_rehash;

  [[nodiscard]] Handle log_in(LoginPort port, LoginRequest request, std::function<void(Login)> done);
  // For a login that has just been accepted. The token ends when the user goes or gets another password.
  [[nodiscard]] std::string issue_token(const LoginRequest& accepted);
  [[nodiscard]] std::optional<std::string> user_of_token(std::string_view token) const {
    return tokens_.user_of(token, loop_.now());
  }
  void end_token(std::string_view token) { tokens_.end(token); }

  [[nodiscard]] bool has_file() const { return !file_.empty(); }
  [[nodiscard]] bool has(const std::string& user) const {
    return users_.contains(user) || roles_->find(user) != nullptr;
  }
  [[nodiscard]] const Roles& roles() const { return *roles_; }
  // Empty without a file.
  [[nodiscard]] const std::string& file_digest() const { return file_digest_; }
  // None for a user who is not, or no longer, in the file. All if there is no file.
  [[nodiscard]] const config::Rights& rights_of(const std::string& user) const;

  [[nodiscard]] LoginStatistics statistics() const;

 private:
  struct Attempt;

  void list_hashes();
  void review_soon(std::weak_ptr<Attempt> attempt);
  void review_some();
  void review(const std::shared_ptr<Attempt>& attempt);
  void start_checks();
  bool start_check(LoginQueue& queue);
  void on_checked(LoginQueue& queue, const PasswordCheck& check, const std::string& hash, bool matches);

  // Empty for an unknown user.
  [[nodiscard]] std::string hash_of(const std::string& user) const;
  [[nodiscard]] std::string stand_in_hash(const std::string& name) const;
  [[nodiscard]] bool known_to_match(const std::string& user, const std::string& fingerprint) const;

  Scheduler& loop_;
  const std::filesystem::path file_;
  config::Users users_;
  std::string file_digest_;
  std::unique_ptr<const Roles> roles_ = std::make_unique<Roles>(config::Accounts{});
  std::vector<std::string> hashes_;             // Of all users, sorted.
  std::map<std::string, std::string> matched_;  // By hash: the fingerprint of the password that matched it.
  LoginTokens tokens_;
  LoginQueue client_queue_{kMaxWaitingClientLogins};
  LoginQueue admin_queue_{kMaxWaitingAdminLogins};
  bool admin_is_next_ = false;
  std::deque<std::weak_ptr<Attempt>> to_review_;  // New logins, and those that a queue has answered.
  bool review_posted_ = false;
  LoginStatistics statistics_;
  Lifetime lifetime_;
  PasswordThreads threads_;
};

// A client listener's view of the users.
class ListenerAccess final : public Access {
 public:
  ListenerAccess(UserDirectory& users, bool anonymous) : users_(users), anonymous_(anonymous) {}

  [[nodiscard]] bool allows_anonymous() const override { return anonymous_; }
  [[nodiscard]] Handle log_in(const LoginRequest& request, std::function<void(Login)> done) override {
    return users_.log_in(LoginPort::kClients, request, std::move(done));
  }
  [[nodiscard]] bool knows(const std::string& user) const override {
    return !users_.has_file() || users_.has(user);
  }
  [[nodiscard]] bool allows(const std::string& user, config::Right right,
                            std::string_view address) const override {
    return user.empty()
               ? anonymous_
               : users_.rights_of(user).allows(right, address) || users_.roles().allow(user, right, address);
  }
  [[nodiscard]] std::string user_of_certificate(const std::string& subject) const override {
    return users_.roles().user_of_certificate(subject);
  }

 private:
  UserDirectory& users_;
  const bool anonymous_;
};

}  // namespace baton
