#include "broker/admin/call_runner.h"

namespace baton::admin {

void CallRunner::dispatch(const Call& call, const Reply& reply) {
  if (routes_.scope_of(call) != Scope::kGroup) return routes_.execute(call, reply);
  admission_.admit(call, [this, call, reply = admission_.throttled(reply)](Admission::Verdict verdict) {
    if (verdict == Admission::Verdict::kAdmitted) return routes_.execute(call, reply);
    if (verdict == Admission::Verdict::kBusy) return reply.send(busy_answer());
    if (forwarder_) return forwarder_->forward(call, reply);
    reply.fail(Failure::kNotLive,
               "this member is not serving, so nothing was executed; `baton status` says why");
  });
}

}  // namespace baton::admin
