#pragma once

#include <cstdint>

#include "base/worker.h"
#include "journal/space_tracker.h"
#include "journal/worker_calls.h"

namespace baton::journal {

// Tells the event loop how much room the disk has. It measures on a thread of its own, and between two
// measurements subtracts the cost of each appended entry.
class DiskMonitor {
 public:
  // `on_measured` runs on the loop.
  DiskMonitor(Scheduler& loop, SpaceTracker& space, Task on_measured);

  [[nodiscard]] DiskSpace current() const;
  // Starts again from a measurement that was made while nothing was being written.
  void reset(const DiskSpace& measured);
  void on_appended(std::uint64_t bytes) { appended_ += bytes; }
  // Measures ahead of time if the entries since the last measurement take a large part of the room.
  void on_synced();

 private:
  struct Measured {
    DiskSpace disk;
    std::uint64_t unwritten_bytes = 0;
  };

  void measure();
  void take(Measured measured, std::uint64_t appended_before);

  Scheduler& loop_;
  SpaceTracker& space_;
  Task on_measured_;
  DiskSpace disk_;
  std::uint64_t appended_ = 0;
  std::uint64_t appended_when_measured_ = 0;
  std::int64_t doubtful_bytes_ = 0;  // By how much the last measurement may be wrong.
  bool measuring_ = false;
  Handle timer_;
  WorkerCalls calls_;
  Worker thread_{"journal-space"};
};

}  // namespace baton::journal
