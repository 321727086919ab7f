#include "broker/access/login_queue.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace baton {

// One login that waits for an entry's check.
class LoginQueue::Waiter {
 public:
  Waiter(LoginQueue& queue, Entry& entry, Done done)
      : queue_(queue),
        entry_(&entry),
        done_(std::move(done)),
        counted_(queue.waiting_.add(entry.check.request.source, [this] { answer(Login::kBusy); })) {
    entry.waiters.insert(this);
    entry.abandoned.reset();
  }
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() { leave(); }

  void answer(Login login) {
    leave();
    std::exchange(done_, nullptr)(login);
  }

 private:
  void leave() {
    Entry* entry = std::exchange(entry_, nullptr);
    if (entry == nullptr) return;
    counted_.reset();
    entry->waiters.erase(this);
    queue_.count_if_abandoned(*entry);
  }

  LoginQueue& queue_;
  Entry* entry_;
  Done done_;
  Handle counted_;
};

Handle LoginQueue::add(const PasswordCheck& check, Done done) {
  Handle waiter = std::make_shared<Waiter>(*this, entry_for(check), std::move(done));
  if (waiting_.size() > limit_) waiting_.evict_one();
  return waiter;
}

std::optional<PasswordCheck> LoginQueue::start_next(Instant now) {
  if (now >= forget_at_) {
    forget_refusals();
    forget_at_ = now + kRefusalPeriod;
  }
  // The lowest rank goes first. Sources with fewer wrong passwords come first, and then users with fewer at
  // that source. Next come checks whose client is still connected. Among equals, sources take turns.
  const auto rank = [](const Entry& entry) {
    return std::tuple(entry.source->refusals, entry.user_refusals, entry.waiters.empty(),
                      entry.source->last_turn, entry.arrival);
  };
  // The limit keeps this scan far cheaper than the check that follows it.
  const Entry* next = nullptr;
  for (const auto& [key, entry] : entries_)
    if (!entry.running && (next == nullptr || rank(entry) < rank(*next))) next = &entry;
  if (next == nullptr) return std::nullopt;

  next->source->last_turn = ++clock_;
  for (Entry* entry : entries_sharing(next->check)) {
    entry->running = true;
    entry->abandoned.reset();
  }
  return next->check;
}

void LoginQueue::finish(const PasswordCheck& check, Login login) {
  for (Entry* entry : entries_sharing(check)) {
    entry->running = true;  // Keeps it from counting as abandoned when its last waiter leaves.
    while (!entry->waiters.empty()) (*entry->waiters.begin())->answer(login);
    if (login == Login::kRefused) count_refusal(*entry);
    erase(*entry);
  }
}

void LoginQueue::put_back(const PasswordCheck& check) {
  // Counting one entry as abandoned can evict another, so each is looked for afresh.
  while (true) {
    const auto sharing = entries_sharing(check);
    const auto entry = std::ranges::find_if(sharing, &Entry::running);
    if (entry == sharing.end()) return;
    (*entry)->running = false;
    count_if_abandoned(**entry);
  }
}

LoginQueue::Key LoginQueue::key_of(const PasswordCheck& check) {
  return {check.request.user, check.fingerprint, check.request.source};
}

std::vector<LoginQueue::Entry*> LoginQueue::entries_sharing(const PasswordCheck& check) {
  std::vector<Entry*> sharing;
  for (auto each = entries_.lower_bound({check.request.user, check.fingerprint, ""}); each != entries_.end();
       ++each) {
    const PasswordCheck& other = each->second.check;
    if (other.request.user != check.request.user || other.fingerprint != check.fingerprint) break;
    sharing.push_back(&each->second);
  }
  return sharing;
}

LoginQueue::Entry& LoginQueue::entry_for(const PasswordCheck& check) {
  if (const auto found = entries_.find(key_of(check)); found != entries_.end()) return found->second;
  Source& source = sources_.try_emplace(check.request.source, Source{.last_turn = ++clock_}).first->second;
  ++source.entries;
  const auto refusals = source.refusals_by_user.find(check.request.user);
  const auto first = entries_.lower_bound({check.request.user, check.fingerprint, ""});
  const bool running = first != entries_.end() && first->second.running &&
                       first->second.check.request.user == check.request.user &&
                       first->second.check.fingerprint == check.fingerprint;
  return entries_[key_of(check)] = {
             .check = check,
             .source = &source,
             .arrival = clock_,
             .user_refusals = refusals == source.refusals_by_user.end() ? 0 : refusals->second,
             .running = running};
}

void LoginQueue::count_if_abandoned(Entry& entry) {
  if (entry.running || !entry.waiters.empty()) return;
  entry.abandoned = abandoned_.add(entry.check.request.source, [this, &entry] { erase(entry); });
  if (abandoned_.size() > limit_) abandoned_.evict_one();
}

void LoginQueue::erase(const Entry& entry) {
  if (--entry.source->entries == 0 && entry.source->refusals == 0) sources_.erase(entry.check.request.source);
  entries_.erase(key_of(entry.check));
}

void LoginQueue::count_refusal(const Entry& refused) {
  const std::string& user = refused.check.request.user;
  ++refused.source->refusals;
  const std::size_t refusals = ++refused.source->refusals_by_user[user];
  for (auto each = entries_.lower_bound({user, "", ""});
       each != entries_.end() && each->second.check.request.user == user; ++each) {
    if (each->second.source == refused.source) each->second.user_refusals = refusals;
  }
}

void LoginQueue::forget_refusals() {
  std::erase_if(sources_, [](const auto& source) { return source.second.entries == 0; });
  for (auto& [name, source] : sources_) {
    source.refusals = 0;
    source.refusals_by_user.clear();
  }
  for (auto& [key, entry] : entries_) entry.user_refusals = 0;
}

}  // namespace baton
