#include "member/standalone.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "member/reasons.h"

namespace baton {

Standalone::Standalone(Scheduler& loop, Log& log, Service& service, const std::string& name,
                       MemberCounters& counters, ServiceRunner::Events events)
    : loop_(loop),
      log_(log),
      service_(service),
      name_(name),
      // Each run has a version of its own: a copy of this directory may have appended other entries at the
      // same indexes.
      live_log_(loop, log,
                {.opening = Activation{{Sequence{}, random_number()},
                                       log.state().marks.member_id,
                                       name,
                                       loop.wall_time(),
                                       Cause::kStandalone},
                 .commit_latency = &counters.commit_latency}),
      runner_(loop, service, live_log_, std::move(events)) {
  runner_.start();
}

void Standalone::stop(Task stopped) {
  stopping_ = true;
  const Task finish = [this, stopped = std::move(stopped)] {
    deadline_.reset();
    runner_.stop();
    loop_.post(stopped);
  };
  deadline_ = loop_.after(kDrainLimit, finish);
  runner_.drain(finish);
}

void Standalone::finish_upgrade() {
  if (!runner_.serving()) throw Error("this broker is not serving");
  if (upgrade_status().finished()) return;
  raised_to_ = kHighestFeatureLevel;
  service_.raise_feature_level(raised_to_);
}

UpgradeStatus Standalone::upgrade_status() const {
  const JournalState& state = log_.state();
  // The first entry of an empty journal will put it at the highest level.
  return {state.empty() ? kHighestFeatureLevel : std::max(state.feature_level(), raised_to_),
          {{name_, state.marks.member_id, kHighestFeatureLevel}}};
}

MemberStatus Standalone::status() const {
  if (stopping_) return {MemberState::kStopping, "Finishing the writes under way."};
  if (!runner_.serving()) return {MemberState::kStarting, "Loading the queues."};
  return {.state = MemberState::kLive,
          .reason = reason::standalone(),
          .serving = true,
          .ready = true,
          .copies = 1};
}

}  // namespace baton
