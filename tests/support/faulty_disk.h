#pragma once

#include <cstdint>
#include <filesystem>

#include "tests/faulty_disk/control.h"
#include "tests/support/member.h"

namespace baton::test {

// The disk under a member's data directory, from the member's next start. The program is the real one: a
// preloaded library stands between it and the C library.
class FaultyDisk {
 public:
  using Fault = disk::Fault;

  explicit FaultyDisk(Member& member);
  ~FaultyDisk();

  // At once, until the next call.
  void set(Fault fault) { switches_->fault = fault; }

  // After the member was killed, this makes it a power cut: each file loses what was written since its last
  // sync. With a seed, a random length of what was appended survives, and random sectors of what was
  // overwritten. Names are kept, synced or not. Returns the bytes lost.
  std::uint64_t forget_unsynced(std::uint64_t seed = 0);

 private:
  std::filesystem::path root_;
  std::filesystem::path ledger_;
  disk::Switches* switches_;
};

}  // namespace baton::test
