#pragma once

#include <atomic>
#include <cstdint>

// What a test shares with the library that it preloads into a member.
namespace baton::test::disk {

// The directory whose files are affected, and the one that holds the files below.
inline constexpr const char* kRootVariable = "FAULTY_DISK_ROOT";
inline constexpr const char* kControlVariable = "FAULTY_DISK_CONTROL";
inline constexpr const char* kSwitchesFile = "/switches";
inline constexpr const char* kLedgerFile = "/ledger";
// Followed by an inode number. It lists what was overwritten since that file's last sync.
inline constexpr const char* kOverwrittenFile = "/overwritten-";

enum class Fault : std::uint32_t {
  kNone,
  kSyncsHang,
  kSyncsFail,
  kNearlyFull,  // It reports no free space, but writes still succeed.
  kFull,        // Writes fail, though it reports free space.
};

// Mapped by both.
struct Switches {
  std::atomic<Fault> fault;
};

// Appended to the ledger when a file is created or synced. The last one for an inode counts.
struct SyncedLength {
  std::uint64_t inode;
  std::uint64_t bytes;
};

// Followed by the bytes that were there before.
struct Overwrite {
  std::uint64_t offset;
  std::uint64_t bytes;
};

}  // namespace baton::test::disk
