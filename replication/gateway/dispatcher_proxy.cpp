#include "replication/gateway/dispatcher_proxy.h"

#include <utility>

namespace baton::gateway {
namespace {

// Makes `handler` run on `loop`, whichever thread calls it.
template <typename... Args>
void post_back(std::function<void(const Args&...)>& handler, Scheduler& loop, const Lifetime& connection) {
  handler = [&loop, guarded = connection.guard(std::move(handler))](const Args&... args) {
    loop.post([guarded, args...]() mutable { guarded(args...); });
  };
}

}  // namespace

void DispatcherProxy::connect(Target target, Events events) {
  connection_.renew();
  post_back(events.on_failed, loop_, connection_);
  post_back(events.on_met_copy, loop_, connection_);
  post_back(events.on_connected, loop_, connection_);
  post_back(events.on_report, loop_, connection_);
  post_back(events.on_acknowledged, loop_, connection_);
  post_back(events.on_heartbeat, loop_, connection_);
  post_back(events.on_lost, loop_, connection_);
  thread_->loop().post([&remote = thread_->dispatcher(), target = std::move(target),
                        events = std::move(events)] { remote.connect(target, events); });
}

void DispatcherProxy::disconnect() {
  connection_.renew();
  thread_->loop().post([&remote = thread_->dispatcher()] { remote.disconnect(); });
}

void DispatcherProxy::send(std::vector<OutgoingMessage> batch) {
  thread_->loop().post([&remote = thread_->dispatcher(), batch = std::move(batch)]() mutable {
    remote.send(std::move(batch));
  });
}

}  // namespace baton::gateway
