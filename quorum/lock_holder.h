#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "quorum/advance.h"
#include "quorum/record_watch.h"
#include "quorum/step_down.h"

namespace baton {

// Looks after the record and the lock while a member is live. It notices when another member takes over,
// retakes a lost lock, and writes the record on request.
class LockHolder {
 public:
  struct Events {
    std::function<std::vector<MemberId>()> backups;    // Those that an advance is to carry now.
    std::function<void(const EntryPtr&)> on_appended;  // See AdvanceOptions.
    // The rest may destroy the LockHolder.
    //
    // `carried` is what the record says. It may name a backup that was lost while the claim was on its way.
    std::function<void(const std::vector<MemberId>& carried)> on_advanced;
    Task on_change;  // record_lost() has changed.
    std::function<void(const Record& successor)> on_deposed;
  };

  // `lock` is the one that this member's Advance has just won.
  LockHolder(Claimant claimant, std::string lock, Events events);
  ~LockHolder();

  void on_quorum_change() { watch_.refresh(); }
  // Tries until it has advanced or is deposed. The owner decides how long that may take.
  void advance(Cause cause);
  // The same for a step down, which ends in on_deposed. The member must have stopped serving for good.
  void step_down(StepDown step_down);
  // Makes one attempt to write a lost record again, with the version that this member holds. The caller must
  // have proved, since the record was lost, that no backup has taken over. Null gives the attempt up.
  void repair(Done done);

  // ZooKeeper answers, but has no record or an older one.
  [[nodiscard]] bool record_lost() const { return record_lost_; }

 private:
  static constexpr Duration kRetryDelay = 20ms;

  void on_view(const QuorumView& view);
  void start_advance(const QuorumView& view);
  void start_step_down(const QuorumView& view);
  void start_repair(const QuorumView& view);
  void retake_lock(const QuorumView& view);
  void after_write(bool won);

  Claimant claimant_;
  std::string lock_;
  Events events_;
  std::optional<Cause> must_advance_;
  std::optional<StepDown> must_step_down_;
  Done must_repair_;
  std::optional<Advance> advance_;
  bool writing_ = false;  // While a claim is under way, views are ignored. A fresh one is read afterwards.
  bool record_lost_ = false;
  Handle retry_;
  RecordWatch watch_;
  Lifetime lifetime_;
};

}  // namespace baton
