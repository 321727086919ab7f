#pragma once

#include <functional>
#include <optional>
#include <string>

#include "quorum/advance.h"
#include "quorum/record_watch.h"

namespace baton {

// Looks after the record and the lock while a member is live. It notices when another member takes over,
// retakes a lost lock, and advances on request.
class LockHolder {
 public:
  // Each of these may destroy the LockHolder.
  struct Events {
    Task on_advanced;
    Task on_change;  // record_lost() has changed.
    std::function<void(const Record& successor)> on_deposed;
  };

  // `lock` is the one that this member's Advance has just won.
  LockHolder(Claimant claimant, std::string lock, Events events);
  ~LockHolder();

  void on_quorum_change() { watch_.refresh(); }
  // Tries until it has advanced or is deposed. The owner decides how long that may take.
  void advance(Cause cause);

  // ZooKeeper answers, but has no record or an older one.
  [[nodiscard]] bool record_lost() const { return record_lost_; }

 private:
  static constexpr Duration kRetryDelay = 20ms;

  void on_view(const QuorumView& view);
  void start_advance(const QuorumView& view);
  void retake_lock(const QuorumView& view);
  void after_write(bool won);

  Claimant claimant_;
  std::string lock_;
  Events events_;
  std::optional<Cause> must_advance_;
  std::optional<Advance> advance_;
  bool writing_ = false;  // While a claim is under way, views are ignored. A fresh one is read afterwards.
  bool record_lost_ = false;
  Handle retry_;
  RecordWatch watch_;
  Lifetime lifetime_;
};

}  // namespace baton
