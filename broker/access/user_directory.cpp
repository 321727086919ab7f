#include "broker/access/user_directory.h"

#include <utility>

namespace baton {

UserDirectory::UserDirectory(Scheduler& loop, std::filesystem::path file)
    : loop_(loop), file_(std::move(file)) {
  if (!file_.empty()) users_ = config::load_users(file_);
}

void UserDirectory::replace(config::Users users) {
  users_ = std::move(users);
  matched_.clear();
}

const config::Rights& UserDirectory::rights_of(const std::string& user) const {
  static const config::Rights all = config::Rights::all();
  static const config::Rights none;
  if (file_.empty()) return all;
  const auto found = users_.find(user);
  return found == users_.end() ? none : found->second.rights;
}

Handle UserDirectory::log_in(const std::string& user, const std::string& password,
                             std::function<void(Login)> done) {
  const std::string fingerprint = file_.empty() ? "" : config::password_fingerprint(password);
  auto attempt = std::make_shared<Attempt>(Attempt{user, password, fingerprint, std::move(done)});
  if (waiting_.size() >= kMaxWaitingLogins)
    std::erase_if(waiting_, [](const auto& old) { return old.expired(); });
  if (known_to_match(*attempt)) {
    answer(attempt, Login::kAccepted);
  } else if (waiting_.size() >= kMaxWaitingLogins) {
    answer(attempt, Login::kBusy);
  } else {
    waiting_.push_back(attempt);
    check_next();
  }
  return attempt;
}

bool UserDirectory::known_to_match(const Attempt& attempt) const {
  if (file_.empty()) return true;
  const auto user = users_.find(attempt.user);
  if (user == users_.end()) return false;
  const auto matched = matched_.find(user->second.password_hash);
  return matched != matched_.end() && matched->second == attempt.fingerprint;
}

void UserDirectory::answer(std::weak_ptr<Attempt> attempt, Login login) {
  loop_.post([waiting = std::move(attempt), login] {
    if (const auto wanted = waiting.lock()) std::exchange(wanted->done, nullptr)(login);
  });
}

void UserDirectory::check_next() {
  while (!checking_ && !waiting_.empty()) {
    const auto attempt = waiting_.front().lock();
    waiting_.pop_front();
    if (!attempt) continue;
    if (users_.empty() || known_to_match(*attempt)) {
      answer(attempt, users_.empty() ? Login::kRefused : Login::kAccepted);
      continue;
    }
    // An unknown name is checked against someone else's hash, so that the time taken does not give it away.
    const auto user = users_.find(attempt->user);
    const std::string hash = (user == users_.end() ? users_.begin() : user)->second.password_hash;
    const auto report = lifetime_.guard(
        [this, waiting = std::weak_ptr(attempt), hash](bool matches) { on_checked(waiting, hash, matches); });
    checking_ = true;
    worker_.post([&loop = loop_, hash, password = attempt->password, report] {
      loop.post(
          [tell = report, matches = config::password_matches(hash, password)]() mutable { tell(matches); });
    });
  }
}

void UserDirectory::on_checked(const std::weak_ptr<Attempt>& waiting, const std::string& hash, bool matches) {
  checking_ = false;
  if (const auto attempt = waiting.lock()) {
    if (matches) matched_[hash] = attempt->fingerprint;
    // Asked afresh, since the users may have been reloaded meanwhile.
    answer(waiting, known_to_match(*attempt) ? Login::kAccepted : Login::kRefused);
  }
  check_next();
}

}  // namespace baton
