#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "base/scheduler.h"
#include "broker/admin/problem.h"
#include "broker/admin/queue_history.h"
#include "broker/queues/queue_status.h"

namespace baton::queues {
class Queues;
}

namespace baton::admin {

// Passes over the live member's queues again and again, some in each turn of the loop, to keep their history
// and to find their problems.
class QueueWatch {
 public:
  static constexpr Duration kPause = 1s;
  static constexpr Duration kRemembered = 15min;
  static constexpr Duration kStuck = 5min;
  static constexpr std::size_t kMaxProblemsOfAKind = 10;  // One more stands for the rest.

  // The queues must be loaded.
  QueueWatch(Scheduler& loop, queues::Queues& queues);

  [[nodiscard]] queues::Queues& queues() const { return queues_; }
  [[nodiscard]] Scheduler& loop() const { return loop_; }
  [[nodiscard]] WallTime since() const { return since_; }
  [[nodiscard]] const QueueHistory& history() const { return history_; }
  // As of the latest pass.
  [[nodiscard]] const Problems& problems() const { return problems_; }

 private:
  using Counter = std::pair<std::uint64_t, std::string_view>;  // A queue's ID, and what is counted.
  struct Rise {
    std::uint64_t count = 0;
    Instant at{};
  };
  struct Pass {
    std::string last_name;
    Problems problems;
    std::map<std::string, std::size_t> counts;  // By kind.
    std::map<Counter, Rise> rises;
  };

  void begin_pass();
  void go_on();
  void end_pass();
  void look_at(const queues::QueueFigures& queue);
  bool has_risen_lately(Counter counter, std::uint64_t count);
  void look_for_stuck_consumers(const queues::QueueFigures& queue);
  void look_for_dead_letters(const queues::QueueFigures& queue);
  void add(Problem problem);

  Scheduler& loop_;
  queues::Queues& queues_;
  const WallTime since_;
  QueueHistory history_;
  Problems problems_;
  std::map<Counter, Rise> rises_;  // The latest of each counter that is not 0.
  Pass pass_;
  Handle timer_;
};

}  // namespace baton::admin
