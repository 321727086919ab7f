#include "broker/admin/dispatcher.h"

namespace baton::admin {

void Dispatcher::dispatch(const Call& call, const Reply& reply) {
  if (router_.scope_of(call) != Scope::kGroup) return router_.execute(call, reply);
  sight_.admit(call, lifetime_.guard([this, call, reply](bool admitted) {
    if (admitted) return router_.execute(call, reply);
    if (forwarder_) return forwarder_->forward(call, reply);
    reply.fail(Failure::kNotLive,
               "this member is not serving, so nothing was executed; `baton status` says why");
  }));
}

}  // namespace baton::admin
