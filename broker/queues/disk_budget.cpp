#include "broker/queues/disk_budget.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "broker/message/refused.h"

namespace baton::queues {
namespace {

constexpr Duration kDiskCheckInterval = 100ms;
constexpr Duration kProducerPeriod = 2s;
// While consumers free as much as producers take, the disk keeps crossing its limit. Waiting this long before
// the all-clear keeps that to one warning.
constexpr Duration kQuietBeforeAllClear = 2s;

// A send leaves this much to spare, or half of the limit if that is less, even on credit that was given.
constexpr std::uint64_t kLeftBySends = 64 * kMiB;
// A streamed message leaves this much above the limit, so that the next measurement holds nobody back.
constexpr std::uint64_t kLeftByParts = 16 * kMiB;
// Moves run at full speed down to here, or to half of the limit, and then so much in each check interval.
constexpr std::uint64_t kLeftByFastMoves = 128 * kMiB;
constexpr std::uint64_t kSlowMoveBytes = kMiB;
// The keys, head and tallies that come with a moved payload.
constexpr std::uint64_t kMoveOverhead = 256;

bool leaves(const DiskRoom& room, std::uint64_t bytes, std::uint64_t most_left) {
  return std::cmp_greater_equal(room.spare_bytes - disk_cost(bytes),
                                std::min(room.min_free_bytes / 2, most_left));
}

}  // namespace

DiskBudget::DiskBudget(Scheduler& loop, Slicer& slicer, Store& store, const Batcher& batcher,
                       std::uint64_t min_free_disk, Task on_check)
    : loop_(loop),
      slicer_(slicer),
      store_(store),
      batcher_(batcher),
      min_free_disk_(min_free_disk),
      on_check_(std::move(on_check)),
      timer_(loop_.after(0ms, [this] { check(); })) {}

template <typename Test>
std::optional<DiskBudget::Disk> DiskBudget::find_disk(const Test& test) const {
  const std::uint64_t open_bytes = batcher_.open_bytes() + promised_bytes_;
  if (auto room = store_.tables().disk_space().room) {
    room->spare_bytes -= disk_cost(open_bytes);
    room->min_free_bytes = min_free_disk_;
    if (test(*room)) return Disk{*room, false};
  }
  if (auto room = store_.progress().backup_room) {
    room->spare_bytes -= disk_cost(open_bytes + store_.progress().uncommitted_bytes);
    if (test(*room)) return Disk{*room, true};
  }
  return std::nullopt;
}

bool DiskBudget::holds_producers() const { return find_disk(is_full).has_value(); }

std::uint64_t DiskBudget::credit(std::uint64_t producer, std::uint64_t bytes) {
  producers_.insert(producer);
  // Half of the room is given out at a time, which leaves the other half for producers that come later.
  const std::uint64_t cost_for_all =
      2 * std::max(producers_.size(), producers_before_) * disk_cost(bytes + 1);
  std::uint64_t credit = std::numeric_limits<std::uint64_t>::max();
  const auto held = find_disk([&](const DiskRoom& room) {
    if (is_full(room)) return true;
    credit = std::min(credit, 1 + (room.spare_bytes - room.min_free_bytes) / cost_for_all);
    return false;
  });
  return held ? 0 : credit;
}

std::optional<DiskBudget::Disk> DiskBudget::too_full_for_send(std::uint64_t bytes) const {
  return find_disk([bytes](const DiskRoom& room) { return !leaves(room, bytes, kLeftBySends); });
}

bool DiskBudget::takes_send(std::uint64_t bytes) const { return !too_full_for_send(bytes); }

void DiskBudget::check_send(std::uint64_t bytes) const {
  const auto disk = too_full_for_send(bytes);
  if (!disk) return;
  throw Refused(Refused::Why::kLimit,
                "the {} disk is full: it has {} to spare, and this takes {} (limits.min_free_disk)",
                disk->backup ? "backup's" : "journal's", format_bytes(disk->room.spare_or_none()),
                format_bytes(disk_cost(bytes)));
}

void DiskBudget::check_part(std::uint64_t bytes) const {
  const auto disk = find_disk([bytes](const DiskRoom& room) {
    return std::cmp_less(room.spare_bytes - disk_cost(bytes), room.min_free_bytes + kLeftByParts);
  });
  if (!disk) return;
  throw Refused(
      Refused::Why::kLimit,
      "the {} disk is too full for the rest of a streamed message: it has {} to spare (limits.min_free_disk)",
      disk->backup ? "backup's" : "journal's", format_bytes(disk->room.spare_or_none()));
}

bool DiskBudget::takes_move(Move move, std::uint64_t payload_bytes) const {
  const std::uint64_t bytes = payload_bytes + kMoveOverhead;
  const bool has_turn = moves_.at(static_cast<std::size_t>(move)).bytes_since_check < kSlowMoveBytes;
  const ReserveUse use = move == Move::kAside ? ReserveUse::kMoveAside : ReserveUse::kMoveToConsumers;
  return !find_disk([&](const DiskRoom& room) {
    if (leaves(room, bytes, kLeftByFastMoves)) return false;
    return !has_turn || room.with_reserve(use) < 0 ||
           room.with_reserve(ReserveUse::kLargeMove) < disk_cost(bytes);
  });
}

void DiskBudget::on_moved(Move move, std::uint64_t payload_bytes) {
  moves_.at(static_cast<std::size_t>(move)).bytes_since_check += payload_bytes + kMoveOverhead;
}

void DiskBudget::when_move_fits(Move move, std::uint64_t payload_bytes, Task task) {
  moves_.at(static_cast<std::size_t>(move)).waiting.push_back({payload_bytes, std::move(task)});
}

void DiskBudget::check() {
  timer_ = loop_.after(kDiskCheckInterval, [this] { check(); });
  if (const Instant now = loop_.now(); now >= period_end_) {
    period_end_ = now + kProducerPeriod;
    producers_before_ = std::exchange(producers_, {}).size();
  }
  report();
  wake_moves(Move::kToConsumers);
  wake_moves(Move::kAside);
  on_check_();
}

void DiskBudget::report() {
  const Instant now = loop_.now();
  if (const auto disk = find_disk(is_full)) {
    if (std::exchange(last_held_, now)) return;
    log::warning("{}", disk->backup
                           ? full_backup_disk_warning(disk->room)
                           : full_disk_warning(disk->room, store_.tables().disk_space().saved_bytes));
  } else if (last_held_ && now - *last_held_ >= kQuietBeforeAllClear) {
    last_held_.reset();
    log::info("Producers may send again: there is more disk space than limits.min_free_disk");
  }
}

// Wakes the oldest first, and only as many as have room, since each reads its messages again when woken.
void DiskBudget::wake_moves(Move move) {
  Moves& moves = moves_.at(static_cast<std::size_t>(move));
  moves.bytes_since_check = 0;
  for (WaitingMove& waiting : std::exchange(moves.waiting, {})) {
    if (takes_move(move, waiting.payload_bytes)) {
      on_moved(move, waiting.payload_bytes);
      slicer_.post(std::move(waiting.task));
    } else {
      moves.waiting.push_back(std::move(waiting));
    }
  }
  moves.bytes_since_check = 0;
}

}  // namespace baton::queues
