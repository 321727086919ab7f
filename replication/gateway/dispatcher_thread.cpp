#include "replication/gateway/dispatcher_thread.h"

#include <utility>

#include "base/error.h"
#include "base/worker.h"

namespace baton::gateway {
namespace {

template <typename... Args>
void run_at_home(std::function<void(const Args&...)>& handler, Scheduler& home, const Lifetime& connection) {
  handler = [&home, guarded = connection.guard(std::move(handler))](const Args&... args) {
    home.post([guarded, args...]() mutable { guarded(args...); });
  };
}

}  // namespace

std::unique_ptr<Dispatcher> DispatcherThread::start(Scheduler& home, net::LinkOptions options) {
  try {
    return std::make_unique<DispatcherThread>(home, std::move(options));
  } catch (const std::runtime_error& error) {
    throw Error("cannot start a dispatcher thread: {}", error.what());
  }
}

DispatcherThread::DispatcherThread(Scheduler& home, net::LinkOptions options)
    : home_(home), dialer_(loop_, std::move(options)), thread_([this] {
        name_this_thread("dispatcher");
        loop_.run();
      }) {}

DispatcherThread::~DispatcherThread() {
  loop_.stop();
  thread_.join();
}

void DispatcherThread::connect(Target target, Events events) {
  connection_.renew();
  run_at_home(events.on_failed, home_, connection_);
  run_at_home(events.on_met_copy, home_, connection_);
  run_at_home(events.on_connected, home_, connection_);
  run_at_home(events.on_report, home_, connection_);
  run_at_home(events.on_acknowledged, home_, connection_);
  run_at_home(events.on_heartbeat, home_, connection_);
  run_at_home(events.on_lost, home_, connection_);
  loop_.post([this, target = std::move(target), events = std::move(events)] {
    dispatcher_.connect(target, events);
  });
}

void DispatcherThread::disconnect() {
  connection_.renew();
  loop_.post([this] { dispatcher_.disconnect(); });
}

void DispatcherThread::send(std::vector<Parcel> batch) {
  loop_.post([this, batch = std::move(batch)]() mutable { dispatcher_.send(std::move(batch)); });
}

}  // namespace baton::gateway
