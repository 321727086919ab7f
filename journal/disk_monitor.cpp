#include "journal/disk_monitor.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"

namespace baton::journal {
namespace {

constexpr Duration kMeasuringPeriod = 500ms;
constexpr Duration kMeasuringPeriodWhenShort = 100ms;
constexpr std::int64_t kLeastCostToMeasure = 2 * kMiB;
constexpr std::int64_t kMeasurementsPerRoom = 32;

}  // namespace

DiskMonitor::DiskMonitor(Scheduler& loop, SpaceTracker& space, Task on_measured)
    : loop_(loop), space_(space), on_measured_(std::move(on_measured)), calls_(loop) {
  measure();
}

DiskSpace DiskMonitor::current() const {
  DiskSpace disk = disk_;
  if (disk.room) disk.room->spare_bytes -= disk_cost(appended_ - appended_when_measured_);
  return disk;
}

void DiskMonitor::reset(const DiskSpace& measured) {
  disk_ = measured;
  appended_when_measured_ = appended_;
  measure();
}

void DiskMonitor::on_synced() {
  if (!disk_.room) return;
  const std::int64_t above_limit =
      disk_.room->spare_bytes - static_cast<std::int64_t>(disk_.room->min_free_bytes);
  const std::int64_t unmeasured = disk_cost(appended_ - appended_when_measured_) + doubtful_bytes_;
  if (unmeasured >= std::max(kLeastCostToMeasure, above_limit / kMeasurementsPerRoom)) measure();
}

void DiskMonitor::measure() {
  if (std::exchange(measuring_, true)) return;
  calls_.run<Measured>(
      thread_,
      [&space = space_] {
        const std::uint64_t unwritten = space.unwritten();
        const DiskSpace disk = space.survey();
        return Measured{disk, std::max(unwritten, space.unwritten())};
      },
      [this, appended = appended_](const Measured& measured) { take(measured, appended); });
}

void DiskMonitor::take(Measured measured, std::uint64_t appended_before) {
  const auto expected = current().room;
  // Entries that were written during the measurement may be counted twice: as used space and as still to be
  // written. The running count is kept as long as it lies within that margin of error.
  doubtful_bytes_ = disk_cost(measured.unwritten_bytes + (appended_ - appended_before));
  if (auto& room = measured.disk.room) {
    const std::int64_t least = room->spare_bytes - disk_cost(appended_ - appended_before);
    room->spare_bytes = expected ? std::clamp(expected->spare_bytes, least, least + doubtful_bytes_) : least;
  }
  disk_ = measured.disk;
  appended_when_measured_ = appended_;
  measuring_ = false;
  const bool short_of_space = disk_.room && is_short(*disk_.room);
  timer_ = loop_.after(short_of_space ? kMeasuringPeriodWhenShort : kMeasuringPeriod, [this] { measure(); });
  on_measured_();
}

}  // namespace baton::journal
