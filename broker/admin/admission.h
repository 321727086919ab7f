#pragma once

#include <functional>

#include "broker/admin/group_view.h"
#include "broker/admin/route_table.h"
#include "broker/admin/throttle.h"

namespace baton::admin {

// Decides whether, and when, a group command (see Scope::kGroup) may run on this member.
class Admission {
 public:
  enum class Verdict { kAdmitted, kNotLive, kBusy };

  Admission(Scheduler& loop, GroupView& group_view) : group_view_(group_view), reads_(loop), changes_(loop) {}

  // With kAdmitted, the member is serving while `done` runs. A call that changes something first waits for
  // GroupView::confirm_serving(), so that a member that has lost the live role refuses it without executing
  // it.
  void admit(const Call& call, std::function<void(Verdict)> done);
  // The reply to give to the command's handler. It builds long lists in slices, so they do not block the
  // loop.
  [[nodiscard]] Reply throttled(const Reply& reply) { return reply.throttled_by(reads_); }

 private:
  void take_turn(Throttle& throttle, std::function<void(Verdict)> done);

  GroupView& group_view_;
  Throttle reads_;
  Throttle changes_;  // Separate from reads, so that a switchover does not wait behind long listings.
  Lifetime lifetime_;
};

}  // namespace baton::admin
