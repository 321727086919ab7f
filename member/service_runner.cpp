#include "member/service_runner.h"

#include <utility>

#include "base/assert.h"

namespace baton {

ServiceRunner::ServiceRunner(Scheduler& loop, Service& service, LiveLog& live_log, Events events)
    : loop_(loop), service_(service), live_log_(live_log), events_(std::move(events)) {
  live_log_.watch_commits([this] { check_commits(); });
}

ServiceRunner::~ServiceRunner() {
  stop();
  live_log_.watch_commits(nullptr);
}

void ServiceRunner::start() {
  BATON_ASSERT(phase_ == Phase::kStopped);
  // The tables show committed entries only, and a start that failed may have left others.
  when_all_committed([this] { load(); });
}

void ServiceRunner::load() {
  phase_ = Phase::kLoading;
  const auto serving = [this] {
    phase_ = Phase::kServing;
    events_.on_serving();
  };
  // Posted, since the service cannot be stopped from inside its own callback.
  const auto failed = [this](const std::string& cause) {
    loop_.post(lifetime_.guard([this, cause] { fail(cause); }));
  };
  service_.start(live_log_, lifetime_.guard(serving), lifetime_.guard(failed));
}

void ServiceRunner::fail(const std::string& cause) {
  stop();
  const auto on_failed = events_.on_failed;
  on_failed(cause);
}

void ServiceRunner::drain(Task drained) {
  lifetime_.renew();
  if (phase_ != Phase::kStopped) {
    phase_ = Phase::kDraining;
    service_.quiesce();
  }
  when_all_committed(std::move(drained));
}

void ServiceRunner::drain_after_consumers(Duration grace, Task drained) {
  if (!serving()) return drain(std::move(drained));
  service_.stop_deliveries();
  await_consumers(loop_.now() + grace, std::move(drained));
}

void ServiceRunner::await_consumers(Instant until, Task drained) {
  constexpr Duration kPollInterval = 10ms;
  if (!service_.has_unsettled() || loop_.now() >= until) return drain(std::move(drained));
  grace_timer_ = loop_.after(
      kPollInterval, [this, until, drained = std::move(drained)] { await_consumers(until, drained); });
}

void ServiceRunner::stop() {
  grace_timer_.reset();
  lifetime_.renew();
  on_all_committed_ = nullptr;
  if (std::exchange(phase_, Phase::kStopped) != Phase::kStopped) service_.stop();
  live_log_.observe(nullptr);
}

void ServiceRunner::when_all_committed(Task next) {
  on_all_committed_ = std::move(next);
  check_commits();
}

void ServiceRunner::check_commits() {
  if (!on_all_committed_) return;
  // Posted, so that the last acknowledgements reach the clients' sockets first.
  loop_.post(lifetime_.guard([this] {
    const Progress& progress = live_log_.progress();
    if (on_all_committed_ && progress.committed == progress.appended)
      std::exchange(on_all_committed_, nullptr)();
  }));
}

}  // namespace baton
