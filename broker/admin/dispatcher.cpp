#include "broker/admin/dispatcher.h"

namespace baton::admin {

void Dispatcher::dispatch(const Call& call, const Reply& reply) {
  if (router_.scope_of(call) != Scope::kGroup) return router_.execute(call, reply);
  admission_.admit(call, [this, call, reply = admission_.paced(reply)](Admission::Verdict verdict) {
    if (verdict == Admission::Verdict::kAdmitted) return router_.execute(call, reply);
    if (verdict == Admission::Verdict::kBusy) return reply.send(busy_answer());
    if (forwarder_) return forwarder_->forward(call, reply);
    reply.fail(Failure::kNotLive,
               "this member is not serving, so nothing was executed; `baton status` says why");
  });
}

}  // namespace baton::admin
