#include "journal/space_tracker.h"

#include <algorithm>
#include <limits>
#include <system_error>
#include <utility>

#include "base/bytes.h"
#include "base/time.h"
#include "journal/reserve.h"

namespace baton::journal {
namespace {

// Enough to flush the write buffers and then rewrite a table file. A smaller journal gets a reserve of its
// own size.
constexpr std::uint64_t kMostReserveBytes = 96 * kMiB;
constexpr std::uint64_t kReserveStepBytes = 4 * kMiB;
constexpr std::uint64_t kCapacityPerReserve = 8;
constexpr auto kReserveShrinkDelay = 5s;
// The reserve does not take the last of the free space.
constexpr std::int64_t kLeftFreeBytes = kMiB;
constexpr std::int64_t kMostLeftByCompactions = 32 * kMiB;
constexpr auto kLongestWaitForCompactions = 5s;

}  // namespace

SpaceTracker::SpaceTracker(Path data_dir, std::uint64_t min_free_bytes)
    : data_dir_(std::move(data_dir)), min_free_bytes_(min_free_bytes) {}

SpaceTracker::Reading SpaceTracker::read() const {
  const std::lock_guard lock(files_mutex_);
  std::error_code error;
  const auto space = std::filesystem::space(data_dir_, error);
  if (error) return {};
  return {space.capacity, static_cast<std::int64_t>(space.available), static_cast<std::int64_t>(borrowed_),
          static_cast<std::int64_t>(reserve_held(data_dir_))};
}

DiskRoom SpaceTracker::room_of(const Reading& reading) const {
  std::int64_t owed = disk_cost(unwritten_);
  if (const std::lock_guard lock(buffers_mutex_); unflushed_)
    owed += std::max<std::int64_t>(0, static_cast<std::int64_t>(unflushed_()) - flushing_);
  const std::uint64_t reserve = reserve_bytes_;
  const std::int64_t missing = static_cast<std::int64_t>(reserve) - reading.held_bytes;
  const std::int64_t unborrowed = reading.free_bytes - missing - owed;
  // A compaction takes a while to return its room. So once more than a quarter of the reserve is in use, only
  // a little of the borrowed room counts as spare.
  const auto quarter = static_cast<std::int64_t>(reserve / 4);
  const std::int64_t returned =
      unborrowed < -quarter ? std::min(reading.borrowed_bytes, quarter) : reading.borrowed_bytes;
  return {unborrowed + returned, reserve, min_free_bytes_};
}

std::optional<DiskRoom> SpaceTracker::room() const {
  const Reading reading = read();
  return reading.capacity_bytes == 0 ? std::nullopt : std::optional(room_of(reading));
}

DiskSpace SpaceTracker::survey() {
  const std::uint64_t journal_bytes = bytes_under(data_dir_ / "journal");
  const Reading reading = read();
  if (reading.capacity_bytes == 0) return {.journal_bytes = journal_bytes};
  keep_reserve(reading, journal_bytes);
  return {reading.capacity_bytes, static_cast<std::uint64_t>(reading.free_bytes), journal_bytes,
          bytes_under(data_dir_ / "saved"), room()};
}

void SpaceTracker::keep_reserve(const Reading& reading, std::uint64_t journal_bytes) {
  const std::uint64_t wanted = std::min({kMostReserveBytes, reading.capacity_bytes / kCapacityPerReserve,
                                         (journal_bytes / kReserveStepBytes + 1) * kReserveStepBytes});
  const bool open = is_open();
  const std::lock_guard lock(files_mutex_);
  const auto now = std::chrono::steady_clock::now();
  // Under load the journal's size rises and falls all the time, so the reserve shrinks only after a delay.
  if (wanted >= reserve_bytes_ || now - reserve_needed_at_ > kReserveShrinkDelay) {
    reserve_bytes_ = wanted;
    reserve_needed_at_ = now;
  }
  if (!open) return;  // Nothing is changed in a directory whose journal does not open.
  const std::uint64_t held = reserve_held(data_dir_);
  // The reserve grows by half of the free space at most, and not at all while a compaction may need that
  // space.
  const std::int64_t takeable = borrowed_ > 0 && reading.free_bytes < 2 * std::int64_t{kMostReserveBytes}
                                    ? 0
                                    : std::max<std::int64_t>(0, reading.free_bytes - kLeftFreeBytes) / 2;
  const std::uint64_t size = std::min<std::uint64_t>(reserve_bytes_, held + takeable);
  if (size != held) resize_reserve(data_dir_, size);
}

void SpaceTracker::watch_buffers(std::function<std::uint64_t()> unflushed) {
  const std::lock_guard lock(buffers_mutex_);
  unflushed_ = std::move(unflushed);
}

bool SpaceTracker::is_open() const {
  const std::lock_guard lock(buffers_mutex_);
  return unflushed_ != nullptr;
}

std::uint64_t SpaceTracker::borrowable() const {
  Reading reading = read();
  if (reading.capacity_bytes == 0) return std::numeric_limits<std::uint64_t>::max();
  const std::int64_t borrowed = std::exchange(reading.borrowed_bytes, 0);
  const DiskRoom left = room_of(reading);
  const std::int64_t spare = left.spare_bytes + borrowed;
  // With so little to spare, a compaction may be the only way to get space back.
  if (std::cmp_less(spare, left.reserve_bytes))
    return std::max<std::int64_t>(0, left.with_reserve(ReserveUse::kUpkeep));
  // A compaction leaves some room for the writes that arrive before it can be stopped.
  return std::max<std::int64_t>(0, left.spare_bytes - std::min(spare / 8, kMostLeftByCompactions));
}

bool SpaceTracker::borrow(std::uint64_t bytes) {
  if (bytes > borrowable()) return false;
  borrowed_ += bytes;
  return true;
}

void SpaceTracker::remove_table(std::uint64_t bytes, const std::function<void()>& remove) {
  const std::lock_guard lock(files_mutex_);
  remove();
  borrowed_ -= std::min<std::uint64_t>(borrowed_, bytes);
  room_returned_.notify_all();
}

void SpaceTracker::forget_borrowed() {
  const std::lock_guard lock(files_mutex_);
  borrowed_ = 0;
}

void SpaceTracker::await_room(std::uint64_t bytes) {
  const auto fits = [&] {
    if (borrowed_ == 0) return true;
    std::error_code error;
    const auto space = std::filesystem::space(data_dir_, error);
    return error || space.available >= bytes + kLeftFreeBytes ||
           space.available + reserve_held(data_dir_) >= bytes + kLeftFreeBytes;
  };
  if (fits()) return;
  std::unique_lock lock(files_mutex_);
  room_returned_.wait_for(lock, kLongestWaitForCompactions, fits);
}

}  // namespace baton::journal
