#pragma once

#include <cstdint>

#include "base/worker.h"
#include "journal/errands.h"
#include "journal/space.h"

namespace baton::journal {

// The event loop's view of the disk. It measures on a thread of its own, and between two measurements takes
// the cost of each appended entry off the room.
class DiskWatch {
 public:
  // `on_measured` runs on the loop.
  DiskWatch(Scheduler& loop, Space& space, Task on_measured);

  [[nodiscard]] DiskSpace current() const;
  // Takes a measurement from a time when nothing was being written.
  void reset(const DiskSpace& measured);
  void on_appended(std::uint64_t bytes) { appended_ += bytes; }
  // Measures early if the entries since the last time make up much of the room.
  void on_synced();

 private:
  struct Measured {
    DiskSpace disk;
    std::uint64_t unwritten_bytes = 0;
  };

  void measure();
  void take(Measured measured, std::uint64_t appended_before);

  Scheduler& loop_;
  Space& space_;
  Task on_measured_;
  DiskSpace disk_;
  std::uint64_t appended_ = 0;
  std::uint64_t appended_when_measured_ = 0;
  std::int64_t doubtful_bytes_ = 0;  // By how much the last measurement may be wrong.
  bool measuring_ = false;
  Handle timer_;
  Errands errands_;
  Worker thread_{"journal-space"};
};

}  // namespace baton::journal
