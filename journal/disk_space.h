#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

namespace baton {

// What an entry of that size takes on the disk at most: it goes to a write-ahead log, and then to a table.
constexpr std::int64_t disk_cost(std::uint64_t entry_bytes) {
  return 2 * static_cast<std::int64_t>(entry_bytes);
}

// The purposes that may use the reserve. Each value is the number of eighths that it may use. Settlements and
// flushes may use all of it.
enum class ReserveUse : std::uint8_t {
  kMoveAside = 2,        // To start moving a message to an expiry, dead-letter or other queue.
  kMoveToConsumers = 3,  // To start moving a message in or out of a schedule.
  kCheckpoint = 4,       // A checkpoint's links, which keep the space of removed messages from coming back.
  kLargeMove = 6,        // To finish moving a large message.
  kUpkeep = 7,           // Compactions, and entries that a backup in sync stores.
};

// How much more one member's journal can write.
struct DiskRoom {
  // What will be free once every appended entry is in RocksDB's tables and the reserve has its full size.
  // Negative while the journal is using the reserve.
  std::int64_t spare_bytes = 0;
  std::uint64_t reserve_bytes = 0;   // The reserve's full size.
  std::uint64_t min_free_bytes = 0;  // The member's limits.min_free_disk.

  [[nodiscard]] std::uint64_t spare_or_none() const { return std::max<std::int64_t>(spare_bytes, 0); }
  [[nodiscard]] std::int64_t with_reserve(ReserveUse use) const {
    return spare_bytes + static_cast<std::int64_t>(reserve_bytes / 8 * static_cast<std::uint64_t>(use));
  }

  bool operator==(const DiskRoom&) const = default;
};

// Whether producers must be held back.
bool is_full(const DiskRoom& room);
// Whether the journal should give back what space it can. That starts a little before the disk is full.
bool is_short(const DiskRoom& room);

// For the log and the status: what a full disk holds back, and what the operator can do.
std::string full_disk_warning(const DiskRoom& room, std::uint64_t saved_bytes);
std::string full_backup_disk_warning(const DiskRoom& room);

struct DiskSpace {
  std::uint64_t capacity_bytes = 0;  // 0 if the file system does not report its size.
  std::uint64_t free_bytes = 0;
  std::uint64_t journal_bytes = 0;
  std::uint64_t saved_bytes = 0;
  std::optional<DiskRoom> room;  // Empty if the file system does not report its size.
};

}  // namespace baton
