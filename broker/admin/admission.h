#pragma once

#include <functional>

#include "broker/admin/group_view.h"
#include "broker/admin/pacer.h"
#include "broker/admin/route_table.h"

namespace baton::admin {

// Decides whether, and when, a group command may run on this member.
class Admission {
 public:
  enum class Verdict { kAdmitted, kNotLive, kBusy };

  Admission(Scheduler& loop, GroupView& group_view) : group_view_(group_view), reads_(loop), changes_(loop) {}

  // With kAdmitted, the member is serving during `done`. A change first waits for proof of that, so that a
  // deposed member refuses it untouched.
  void admit(const Call& call, std::function<void(Verdict)> done);
  // For the command's handler, so that a long list does not hold the loop.
  [[nodiscard]] Reply paced(const Reply& reply) { return reply.paced_by(reads_); }

 private:
  void take_turn(Pacer& pacer, std::function<void(Verdict)> done);

  GroupView& group_view_;
  Pacer reads_;
  Pacer changes_;  // Apart, so that a switchover does not wait for listings.
  Lifetime lifetime_;
};

}  // namespace baton::admin
