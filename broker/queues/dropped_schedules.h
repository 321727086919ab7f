#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "broker/queues/shared_bodies.h"

namespace baton::queues {

// Removes the rows of schedules that were purged or deleted, a page at a time, and releases the shared bodies
// that they refer to. A state row records how far each has got, so the next live member can finish it.
class DroppedSchedules {
 public:
  DroppedSchedules(Batcher& batcher, DiskReader& disk, SharedBodies& bodies, std::uint64_t largest_row)
      : batcher_(batcher), disk_(disk), bodies_(bodies), largest_row_(largest_row) {}

  // Takes over the schedule's rows from `first_key` on. Needs feature level 2.
  void add(std::uint64_t schedule_id, std::string first_key);

 private:
  struct Dropped {
    std::uint64_t schedule_id = 0;
    std::string next_key;
  };

  void store(const Dropped& dropped);
  void read_next_page();
  void remove_rows(const LoadedRows& page);

  Batcher& batcher_;
  DiskReader& disk_;
  SharedBodies& bodies_;
  std::uint64_t largest_row_;
  std::deque<Dropped> dropped_;  // The first is under way.
};

}  // namespace baton::queues
