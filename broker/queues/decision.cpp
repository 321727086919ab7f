#include "broker/queues/decision.h"

#include <utility>

#include "broker/queues/consuming.h"

namespace baton::queues {

void Decision::start() {
  Context& context = components_.context;
  const Task again = [self = shared_from_this()] { self->start(); };
  for (; commits() && loaded_ < row_.sends.size(); ++loaded_)
    if (!context.pin_duplicate_ids(row_.sends[loaded_].head, windows_, again)) return;
  // An entry has room for one decision beside whatever else it holds, but not for several large ones.
  if (context.batcher.congested()) return context.progress_waiters.add(again);
  context.batcher.do_in_steps([self = shared_from_this()] { return self->step(); });
}

bool Decision::step() {
  for (std::uint64_t work = 0; work < Batcher::kWorkPerStep; ++work) {
    if (sent_ < row_.sends.size()) {
      const PreparedRow::Send& send = row_.sends[sent_++];
      if (send.body.body_id != 0) components_.context.bodies.release(send.body.body_id);
      if (commits()) components_.router.store_prepared(send);
      work += send.queues.size();
    } else if (settled_ < row_.acknowledgements.size()) {
      Consuming(components_)
          .settle(row_.acknowledgements[settled_++].receipt,
                  commits() ? Outcome::kAccepted : Outcome::kFailed);
    } else {
      finish();
      return false;
    }
  }
  return true;
}

void Decision::finish() {
  PreparedRow record{row_.id, row_.status};
  record.status.state = outcome_;
  PreparedRows& rows = components_.prepared;
  rows.changing.erase(record.status.xid);
  rows.erase(record.status.xid);
  if (decider_ == Preparing::Decider::kOperator) rows.store(std::move(record));
  components_.context.batcher.when_confirmed(std::move(done_));
}

}  // namespace baton::queues
