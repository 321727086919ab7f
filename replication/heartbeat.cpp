#include "replication/heartbeat.h"

#include <algorithm>
#include <utility>

namespace baton {

Heartbeat::Heartbeat(Scheduler& loop, const net::Link& link, Duration failure_timeout, Task on_beat)
    : loop_(loop),
      link_(link),
      timeout_(std::max(failure_timeout, kShortestTimeout)),
      on_beat_(std::move(on_beat)),
      last_beat_(loop.now()) {
  schedule();
}

void Heartbeat::learn(Duration peer_failure_timeout) {
  const Duration timeout = std::max(peer_failure_timeout, kShortestTimeout);
  if (timeout >= timeout_) return;
  timeout_ = timeout;
  schedule();
}

void Heartbeat::schedule() {
  timer_ = loop_.after(timeout_ / kBeatsPerTimeout, [this] { beat(); });
}

void Heartbeat::beat() {
  const Instant now = loop_.now();
  const Instant heard = link_.last_heard();
  if (heard > last_beat_) unheard_ = {};
  unheard_ += std::min(elapsed(std::max(heard, last_beat_), now), 2 * timeout_ / kBeatsPerTimeout);
  last_beat_ = now;
  schedule();
  const Task on_beat = on_beat_;
  on_beat();
}

}  // namespace baton
