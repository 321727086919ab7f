#include "broker/access/user_directory.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/digest.h"

namespace baton {

struct UserDirectory::Attempt {
  LoginQueue& queue;
  PasswordCheck check;
  std::function<void(Login)> done;
  Handle queued;
  std::optional<Login> verdict;  // The queue's answer.
};

UserDirectory::UserDirectory(Scheduler& loop, std::filesystem::path file, std::size_t threads)
    : loop_(loop), file_(std::move(file)), threads_(loop, file_.empty() ? 0 : threads) {
  if (has_file()) replace(config::load_users(file_));
}

void UserDirectory::replace(config::Users users) {
  users_ = std::move(users);
  file_digest_ = config::digest_of(users_);
  list_hashes();
}

void UserDirectory::replace(config::Accounts accounts) {
  // A password that has matched an imported hash matches the one that replaces it.
  for (const auto& [name, account] : accounts.users) {
    const auto matched = account.imported_as.empty() ? matched_.end() : matched_.find(hash_of(name));
    if (matched != matched_.end() && matched->first != account.password_hash &&
        sha256(matched->first) == account.imported_as)
      matched_[account.password_hash] = matched->second;
  }
  roles_ = std::make_unique<Roles>(std::move(accounts));
  list_hashes();
}

void UserDirectory::list_hashes() {
  hashes_.clear();
  for (const auto& [name, user] : users_) hashes_.push_back(user.password_hash);
  for (const auto& [name, account] : roles_->accounts().users)
    if (!account.password_hash.empty()) hashes_.push_back(account.password_hash);
  std::ranges::sort(hashes_);
  std::erase_if(matched_,
                [this](const auto& matched) { return !std::ranges::binary_search(hashes_, matched.first); });
  tokens_.end_unless(
      [this](const LoginTokens::Holder& holder) { return known_to_match(holder.user, holder.fingerprint); });
}

const config::Rights& UserDirectory::rights_of(const std::string& user) const {
  static const config::Rights all = config::Rights::all();
  static const config::Rights none;
  if (file_.empty()) return all;
  const auto found = users_.find(user);
  return found == users_.end() ? none : found->second.rights;
}

LoginStatistics UserDirectory::statistics() const {
  LoginStatistics statistics = statistics_;
  statistics.waiting = client_queue_.waiting_logins() + admin_queue_.waiting_logins();
  return statistics;
}

Handle UserDirectory::log_in(LoginPort port, LoginRequest request, std::function<void(Login)> done) {
  std::string fingerprint = has_file() ? config::password_fingerprint(request.password) : "";
  auto attempt = std::make_shared<Attempt>(Attempt{port == LoginPort::kClients ? client_queue_ : admin_queue_,
                                                   {std::move(request), std::move(fingerprint)},
                                                   std::move(done)});
  review_soon(attempt);
  return attempt;
}

std::string UserDirectory::issue_token(const LoginRequest& accepted) {
  return tokens_.issue({accepted.user, config::password_fingerprint(accepted.password)}, loop_.now());
}

void UserDirectory::review_soon(std::weak_ptr<Attempt> attempt) {
  to_review_.push_back(std::move(attempt));
  if (!std::exchange(review_posted_, true)) loop_.post(lifetime_.guard([this] { review_some(); }));
}

void UserDirectory::review_some() {
  // One check can answer thousands of logins, and each answer makes work for the loop.
  constexpr int kLoginsPerTurn = 64;
  for (int count = 0; count < kLoginsPerTurn && !to_review_.empty(); ++count) {
    const auto attempt = to_review_.front().lock();
    to_review_.pop_front();
    if (attempt) review(attempt);
  }
  review_posted_ = !to_review_.empty();
  if (review_posted_) loop_.post(lifetime_.guard([this] { review_some(); }));
  start_checks();
}

// This is the only place that accepts a login, so it always uses the users as they are at that moment.
void UserDirectory::review(const std::shared_ptr<Attempt>& attempt) {
  const auto answer = [&attempt](Login login) { std::exchange(attempt->done, nullptr)(login); };
  if (known_to_match(attempt->check.request.user, attempt->check.fingerprint))
    return answer(Login::kAccepted);
  // No user can have such a name, so a quick refusal reveals nothing.
  if (!config::user_name_problem(attempt->check.request.user).empty()) return answer(Login::kRefused);
  if (attempt->verdict == Login::kBusy) ++statistics_.turned_away;
  if (attempt->verdict && attempt->verdict != Login::kAccepted) return answer(*attempt->verdict);
  attempt->queued = attempt->queue.add(attempt->check, [this, waiting = std::weak_ptr(attempt)](Login login) {
    waiting.lock()->verdict = login;
    review_soon(waiting);
  });
}

// The two ports take turns, so that an operator does not wait behind all the clients after a failover.
void UserDirectory::start_checks() {
  for (int empty_queues = 0; empty_queues < 2 && threads_.has_idle();) {
    empty_queues = start_check(admin_is_next_ ? admin_queue_ : client_queue_) ? 0 : empty_queues + 1;
    admin_is_next_ = !admin_is_next_;
  }
}

bool UserDirectory::start_check(LoginQueue& queue) {
  const auto next = queue.start_next(loop_.now());
  if (!next) return false;
  const std::string hash = hash_of(next->request.user);
  threads_.check(hash.empty() ? stand_in_hash(next->request.user) : hash, next->request.password,
                 [this, &queue, check = *next, hash](bool matches, const std::string& better_hash) {
                   if (!better_hash.empty() && !hash.empty() && on_rehash)
                     on_rehash(check.request.user, hash, better_hash);
                   on_checked(queue, check, hash, matches && !hash.empty());
                 });
  return true;
}

void UserDirectory::on_checked(LoginQueue& queue, const PasswordCheck& check, const std::string& hash,
                               bool matches) {
  ++(matches ? statistics_.right_passwords : statistics_.wrong_passwords);
  if (hash != hash_of(check.request.user)) {
    queue.put_back(check);  // A reload changed the user, so check again. Most clients do not retry a refusal.
  } else if (matches) {
    matched_[hash] = check.fingerprint;
    client_queue_.finish(check, Login::kAccepted);
    admin_queue_.finish(check, Login::kAccepted);
  } else {
    queue.finish(check, Login::kRefused);
  }
  start_checks();
}

std::string UserDirectory::hash_of(const std::string& user) const {
  if (const config::Account* account = roles_->find(user)) return account->password_hash;
  const auto found = users_.find(user);
  return found == users_.end() ? "" : found->second.password_hash;
}

// An unknown name is checked against some real user's hash, so that the time taken does not show that it is
// unknown. Hashes can differ in cost, so each name always gets the same hash, chosen with a key that an
// outsider does not have.
std::string UserDirectory::stand_in_hash(const std::string& name) const {
  if (hashes_.empty()) return "";
  return hashes_.at(std::hash<std::string>{}(config::password_fingerprint(name)) % hashes_.size());
}

bool UserDirectory::known_to_match(const std::string& user, const std::string& fingerprint) const {
  if (!has_file()) return true;
  const auto matched = matched_.find(hash_of(user));
  return matched != matched_.end() && matched->second == fingerprint;
}

}  // namespace baton
