#pragma once

#include <functional>
#include <optional>
#include <string>

#include "member/member_context.h"

namespace baton {

// Checks whether this member could advance now, without changing the record. It checks again after every
// change in ZooKeeper, and also periodically, since no watch reports a changed ACL. The result decides
// handovers and warnings, and no safety rule depends on it.
class AdvanceCheck {
 public:
  // `on_verdict` runs after each check, and also if the first check is slow. It must not destroy this object.
  AdvanceCheck(const MemberContext& context, Task on_verdict);

  void on_quorum_change();

  [[nodiscard]] bool passed() const { return passed_; }
  // Why the last check failed, as a clause. Empty if it passed, and before the first verdict.
  [[nodiscard]] const std::string& hindrance() const { return hindrance_; }
  // According to the last successful read of ZooKeeper.
  [[nodiscard]] bool record_missing() const { return view_ && !view_->record; }
  [[nodiscard]] bool lock_held() const { return view_ && view_->holder; }

 private:
  static constexpr Duration kFirstRetryDelay = 100ms;
  // Each check is an entry in ZooKeeper's transaction log, so they are rare while all is well.
  static constexpr int kSessionTimeoutsBetweenChecks = 5;

  void begin();
  void on_read(const QuorumRead& read);
  void on_rehearsed(const std::string& error);
  void finish(const std::string& hindrance);

  const MemberContext& context_;
  Task on_verdict_;
  std::optional<QuorumView> view_;
  bool passed_ = false;
  std::string hindrance_;
  bool checking_ = false;
  bool check_again_ = false;
  Duration retry_delay_ = kFirstRetryDelay;
  Handle timer_;
  Lifetime lifetime_;
};

}  // namespace baton
