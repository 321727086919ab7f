#include "journal/disk_space.h"

#include <fmt/core.h>

#include "base/bytes.h"
#include "base/text.h"

namespace baton {
namespace {

// Even with limits.min_free_disk = 0, producers must not use the reserve.
constexpr std::uint64_t kLeastLimitBytes = kMiB;
constexpr std::uint64_t kShortAboveLimitBytes = 32 * kMiB;

std::string shortage_of(const DiskRoom& room) {
  return fmt::format("has {} to spare{}, and limits.min_free_disk is {}", format_bytes(room.spare_or_none()),
                     room.spare_bytes < 0 ? " and is using its reserve" : "",
                     format_bytes(room.min_free_bytes));
}

}  // namespace

bool is_full(const DiskRoom& room) {
  return room.spare_or_none() < std::max(room.min_free_bytes, kLeastLimitBytes);
}

bool is_short(const DiskRoom& room) {
  return room.spare_or_none() < kShortAboveLimitBytes ||
         room.spare_or_none() - kShortAboveLimitBytes < room.min_free_bytes;
}

std::string full_disk_warning(const DiskRoom& room, std::uint64_t saved_bytes) {
  return fmt::format(
      "Holding producers back: the journal's disk {}. Consumers go on, and expiry, dead-lettering and moves "
      "may "
      "be slow. Consume or purge messages, or free space on the disk{}.",
      shortage_of(room),
      saved_bytes > 0 ? fmt::format(", where saved/ takes {}", format_bytes(saved_bytes)) : "");
}

std::string full_backup_disk_warning(const DiskRoom& room) {
  return fmt::format(
      "Holding producers back: the backup's disk {} there. Consumers go on, and expiry, dead-lettering and "
      "moves "
      "may be slow. Consume or purge messages, free space on the backup's disk, or stop the backup.",
      shortage_of(room));
}

}  // namespace baton
