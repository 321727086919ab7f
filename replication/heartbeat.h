#pragma once

#include "base/scheduler.h"
#include "net/link.h"

namespace baton {

// Paces the heartbeats of one end of a link, and measures the other end's silence.
class Heartbeat {
 public:
  // `on_beat` may destroy the Heartbeat.
  Heartbeat(Scheduler& loop, const net::Link& link, Duration failure_timeout, Task on_beat);

  // The two ends may be set differently. Beats follow the shorter timeout.
  void learn(Duration peer_failure_timeout);
  [[nodiscard]] Duration shorter_timeout() const { return timeout_; }

  // How long the other end had been silent at the last beat. Time in which this process did not run is left
  // out, since it could not have received anything then.
  [[nodiscard]] Duration unheard() const { return unheard_; }

 private:
  static constexpr int kBeatsPerTimeout = 16;
  static constexpr Duration kShortestTimeout = 50ms;

  void schedule();
  void beat();

  Scheduler& loop_;
  const net::Link& link_;
  Duration timeout_;
  Task on_beat_;
  Instant last_beat_;
  Duration unheard_{};
  Handle timer_;
};

}  // namespace baton
