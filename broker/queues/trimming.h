#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "broker/queues/last_values.h"
#include "broker/queues/sweep.h"

namespace baton::queues {

// Removes what a last-value or ring queue must not keep. That takes reads, so it runs in rounds behind the
// sends, and a consumer that asks for messages waits for a round that began after it asked.
class Trimming {
 public:
  Trimming(Context& context, Sweeps& sweeps, Queue& queue)
      : context_(context), sweeps_(sweeps), queue_(queue) {}

  // Follows the queue's policy. `restored` is its StateRow::kLastValues when the queue is being loaded.
  void configure(std::optional<std::string_view> restored = {});
  // Removes its rows from the journal, and stops.
  void erase();

  // The most messages that it has yet to look at or remove.
  [[nodiscard]] std::uint64_t lag() const;
  // Whether it is so far behind that producers must wait for the end of this round.
  [[nodiscard]] bool holds_producers();
  // Starts a round if one is needed.
  void wake();
  // Calls `task`, never inside this call, once what the queue holds now has been trimmed.
  void when_trimmed(Task task);

  void on_removed(Place place);
  void on_purge();

 private:
  [[nodiscard]] std::uint64_t beyond_ring() const;
  void begin_round();
  void trim_ring();
  void end_round();

  Context& context_;
  Sweeps& sweeps_;
  Queue& queue_;
  std::unique_ptr<LastValues> last_values_;
  bool in_round_ = false;
  bool holds_producers_ = false;
  std::vector<Task> waiting_;     // For the end of this round.
  std::vector<Task> next_round_;  // For the end of the next.
  Lifetime round_;
};

}  // namespace baton::queues
