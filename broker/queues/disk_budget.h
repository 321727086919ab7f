#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_set>

#include "base/slicer.h"
#include "broker/state/batcher.h"
#include "journal/store.h"

namespace baton::queues {

// Decides what may be written, by the room on this member's disk and on its backup's. Callers ask before each
// write. Settlements and other small rows do not ask: the room that other writes must leave free is for them.
// A size is the number of bytes that the write adds to an entry.
class DiskBudget {
 public:
  // A move writes a new row for a message and removes the old one, whose space comes back a little later.
  enum class Move : std::uint8_t {
    kAside,        // Expiry, dead-lettering, and an operator's move or retry.
    kToConsumers,  // A redelivery delay or a due schedule, without which the queue cannot be drained.
  };

  // `on_check` runs a few times a second.
  DiskBudget(Scheduler& loop, Slicer& slicer, Store& store, const Batcher& batcher,
             std::uint64_t min_free_disk, Task on_check);

  [[nodiscard]] bool holds_producers() const;
  // How many sends of that size the producer should be given credit for. The producers that have asked lately
  // share the room, so that the credit of all of them fits. It is 0 only while they are held back.
  [[nodiscard]] std::uint64_t credit(std::uint64_t producer, std::uint64_t bytes);
  [[nodiscard]] bool takes_send(std::uint64_t bytes) const;
  // Throws Refused unless takes_send().
  void check_send(std::uint64_t bytes) const;

  // Throws Refused unless the disks take a part of a streamed message, and do not hold producers back then.
  // Waiting would not help if the message's own parts have filled them.
  void check_part(std::uint64_t bytes) const;

  // Keeps room for bytes that must never be refused later, or with a negative number gives it back.
  void promise(std::int64_t bytes) { promised_bytes_ += bytes; }

  // On a disk that is nearly full, moves go on slowly, and may use a part of the reserve.
  [[nodiscard]] bool takes_move(Move move, std::uint64_t payload_bytes) const;
  void on_moved(Move move, std::uint64_t payload_bytes);
  // Runs `task` once, when such a move probably fits.
  void when_move_fits(Move move, std::uint64_t payload_bytes, Task task);

 private:
  struct Disk {
    DiskRoom room;
    bool backup = false;
  };
  struct WaitingMove {
    std::uint64_t payload_bytes;
    Task task;
  };
  struct Moves {
    std::uint64_t bytes_since_check = 0;
    std::deque<WaitingMove> waiting;
  };

  // The first disk for which `test` is true. Its room is less what is still to be written to it.
  template <typename Test>
  [[nodiscard]] std::optional<Disk> find_disk(const Test& test) const;
  [[nodiscard]] std::optional<Disk> too_full_for_send(std::uint64_t bytes) const;
  void check();
  void report();
  void wake_moves(Move move);

  Scheduler& loop_;
  Slicer& slicer_;
  Store& store_;
  const Batcher& batcher_;
  const std::uint64_t min_free_disk_;
  Task on_check_;

  std::uint64_t promised_bytes_ = 0;
  std::array<Moves, 2> moves_;
  std::unordered_set<std::uint64_t> producers_;  // That have asked for credit in this period.
  std::size_t producers_before_ = 0;             // In the last one.
  Instant period_end_{};
  // When producers were last held back. Set from the warning until the log line that ends it.
  std::optional<Instant> last_held_;
  Handle timer_;
};

}  // namespace baton::queues
