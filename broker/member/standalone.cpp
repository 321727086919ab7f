#include "broker/member/standalone.h"

#include <utility>

namespace baton {

Standalone::Standalone(Scheduler& loop, Log& log, Service& service, const std::string& name,
                       ReplicaCounters& counters, Events events)
    : loop_(loop),
      service_(service),
      // A version of its own for each run, since a copy of this directory may have run on from the same
      // entry.
      live_log_(loop, log,
                {.opening = Activation{{Sequence{}, random_number()},
                                       log.state().marks.member_id,
                                       name,
                                       loop.wall_time(),
                                       Cause::kStandalone},
                 .commit_latency = &counters.commit_latency}) {
  loop_.post(lifetime_.guard([this, events = std::move(events)] {
    service_started_ = true;
    service_.start(live_log_, lifetime_.guard([this, on_change = events.on_change] {
      serving_ = true;
      on_change();
    }),
                   lifetime_.guard([this, on_failed = events.on_failed](const std::string& cause) {
                     loop_.post(lifetime_.guard([on_failed, cause] { on_failed(cause); }));
                   }));
  }));
}

Standalone::~Standalone() {
  if (service_started_) service_.stop();
}

void Standalone::stop(Task stopped) {
  stopping_ = true;
  stopped_ = std::move(stopped);
  if (!std::exchange(serving_, false)) return finish();
  service_.quiesce();
  deadline_ = loop_.after(kDrainLimit, [this] { finish(); });
  const Task finish_if_drained = [this] {
    if (live_log_.progress().committed < live_log_.progress().appended) return;
    // Posted, so that the last acknowledgements reach the clients' sockets first.
    loop_.post(lifetime_.guard([this] { finish(); }));
  };
  live_log_.watch(nullptr, finish_if_drained);
  finish_if_drained();
}

void Standalone::finish() {
  lifetime_.renew();
  deadline_.reset();
  live_log_.watch(nullptr, nullptr);
  if (std::exchange(service_started_, false)) service_.stop();
  live_log_.observe(nullptr);
  loop_.post(std::exchange(stopped_, nullptr));
}

MemberStatus Standalone::status() const {
  if (stopping_) return {MemberState::kStopping, "Finishing the writes under way."};
  if (!serving_) return {MemberState::kStarting, "Loading the queues."};
  return {MemberState::kLive, "Standalone. Messages are acknowledged on one copy.", true};
}

}  // namespace baton
