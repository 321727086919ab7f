#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "broker/access/access.h"
#include "broker/access/source_limit.h"

namespace baton {

struct PasswordCheck {
  LoginRequest request;
  std::string fingerprint;  // Of the password.
};

// The logins of one port that wait for a password check, and the order of those checks.
//
// Logins with the same user and password share one check. A check outlives its clients, so a client that
// gives up and comes back keeps its place, or finds the check done. The order depends only on what clients
// sent and on earlier refusals. The queue is never told which users exist, so its order cannot reveal that.
//
// It must outlive its handles.
class LoginQueue {
 public:
  using Done = std::function<void(Login)>;

  // Refusals stop counting after this long at most.
  static constexpr Duration kRefusalPeriod = 1min;

  // `limit` bounds the logins that wait, and also the checks whose clients have all gone.
  explicit LoginQueue(std::size_t limit) : limit_(limit) {}

  // `done` is called inside finish(), or with kBusy inside an add() that passes the limit.
  [[nodiscard]] Handle add(const PasswordCheck& check, Done done);
  // Marks the next check as running, until finish() or put_back().
  std::optional<PasswordCheck> start_next(Instant now);
  // Answers every login with that user and password.
  void finish(const PasswordCheck& check, Login login);
  void put_back(const PasswordCheck& check);

  [[nodiscard]] std::size_t waiting_logins() const { return waiting_.size(); }

 private:
  class Waiter;

  struct Source {
    std::size_t entries = 0;
    std::uint64_t last_turn = 0;
    std::size_t refusals = 0;
    std::map<std::string, std::size_t> refusals_by_user;
  };

  // One source's request for a check. Several sources can ask for the same check.
  struct Entry {
    PasswordCheck check;
    Source* source = nullptr;
    std::uint64_t arrival = 0;
    std::size_t user_refusals = 0;  // Copied from the Source, to save start_next() a look-up.
    bool running = false;
    std::set<Waiter*> waiters;
    Handle abandoned;  // Counts it in abandoned_ while it is not running and has no waiters.
  };

  using Key = std::tuple<std::string, std::string, std::string>;  // User, fingerprint and source.

  static Key key_of(const PasswordCheck& check);
  std::vector<Entry*> entries_sharing(const PasswordCheck& check);
  Entry& entry_for(const PasswordCheck& check);
  void count_if_abandoned(Entry& entry);
  void erase(const Entry& entry);
  void count_refusal(const Entry& refused);
  void forget_refusals();

  const std::size_t limit_;
  SourceLimit waiting_;
  SourceLimit abandoned_;
  std::map<std::string, Source> sources_;
  std::map<Key, Entry> entries_;
  std::uint64_t clock_ = 0;  // Orders arrivals and turns.
  Instant forget_at_;
};

}  // namespace baton
