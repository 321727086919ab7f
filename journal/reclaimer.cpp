#include "journal/reclaimer.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/bytes.h"
#include "base/log.h"
#include "journal/database_options.h"

namespace baton::journal {
namespace {

using Compaction = TableFiles::Compaction;

// Removals are flushed once the removed messages probably take kWorthReclaimingBytes, or at the latest after
// kMaxFlushesPutOff checks.
constexpr Duration kFlushCheckPeriod = 5s;
constexpr std::uint64_t kWorthReclaimingBytes = 4 * kMiB;
constexpr int kMaxFlushesPutOff = 30;

constexpr Duration kShortestCompactionPause = 2s;
constexpr Duration kLongestCompactionPause = 60s;
constexpr std::uint64_t kSmallFileBytes = 2 * kMiB;
constexpr std::size_t kLevel0FilesToMerge = 12;
constexpr std::size_t kFewestFilesInAMerge = 3;

// A file is rewritten if that frees a quarter of it. While the reserve is in use, a 32nd is enough, because
// settlements use up room until something is freed. A file over the usual size counts as that size.
constexpr std::uint64_t kWorthwhilePart = 4;
constexpr std::uint64_t kWorthwhilePartInReserve = 32;
constexpr std::uint64_t kUsualFileBytes = 32 * kMiB;
// An estimate assumes that a file's rows have the same size, and may be far too low. So files with few
// removals are read too, but seldom.
constexpr Duration kUnlikelyFilePeriod = 3s;
constexpr int kRestPerUnlikelyRead = 3;
constexpr std::uint64_t kRowsIfUncounted = 1000;

bool is_far_behind(const std::vector<TableFile>& files) {
  return std::ranges::count(files, 0, &TableFile::level) >= kLevel0Slowdown / 2;
}

}  // namespace

Reclaimer::Reclaimer(Database& database, SpaceTracker& space) : database_(database), space_(space) {
  // The database may have been closed while compactions were paused.
  for (const Family family : kFamilies) {
    if (!is_far_behind(database_.tables().list(family))) continue;
    compactions_.at(static_cast<std::size_t>(family)).state = Compaction::kCatchingUp;
    database_.tables().set_compaction(family, Compaction::kCatchingUp);
  }
}

bool Reclaimer::step() {
  const Instant now = std::chrono::steady_clock::now();
  TableFiles& tables = database_.tables();
  if (!tables.compacting()) space_.forget_borrowed();
  for (const Family family : kFamilies) steer_compactions(family, now);

  const auto room = space_.room();
  const bool paused =
      compactions_.at(static_cast<std::size_t>(Family::kMessages)).state == Compaction::kPaused;
  const bool rewriting = room && (is_short(*room) || paused);
  database_.removals().want_keys(rewriting);
  Removed removed = database_.removals().take();
  const bool more_bodies = bodies_.step(removed.count > 0, room);
  unflushed_removals_ += removed.count;
  if (unflushed_removals_ > 0 && now >= next_flush_check_) {
    next_flush_check_ = now + kFlushCheckPeriod;
    flush_removals(tables.list(Family::kMessages));
  }
  if (!rewriting) {
    if (removed.count > 0) estimates_.clear();
    return more_bodies;
  }

  in_reserve_ = room->spare_bytes < 0;
  flush_write_ahead_logs(*room);
  const std::vector<TableFile> files = tables.list(Family::kMessages);
  estimate(files, std::move(removed));
  const TableFile* file = next_to_read(files, now);
  if (file != nullptr) read_and_rewrite(*file);
  return file != nullptr || more_bodies;
}

void Reclaimer::steer_compactions(Family family, Instant now) {
  TableFiles& tables = database_.tables();
  Compactions& compactions = compactions_.at(static_cast<std::size_t>(family));
  const bool refused = tables.take_refusal(family);
  Compaction next = compactions.state;
  if (compactions.state == Compaction::kPaused) {
    // RocksDB deletes the refused compaction's unfinished output a moment later. That must not count as new
    // room, or the same compaction would start again and again, and its files would always be too busy to
    // rewrite.
    if (now < compactions.resume_at - compactions.pause + kShortestCompactionPause)
      compactions.room_when_refused = std::max(compactions.room_when_refused, space_.borrowable());
    const bool much_more_room = space_.borrowable() / 2 > compactions.room_when_refused + kSmallFileBytes;
    if (now >= compactions.resume_at || much_more_room) next = Compaction::kCatchingUp;
    merge_small_files(family);
  } else if (refused) {
    // RocksDB would try the same compaction every second, and stop writes once level 0 has too many files.
    const bool again = now < compactions.resume_at + kLongestCompactionPause;
    compactions.pause =
        std::clamp(again ? 2 * compactions.pause : 0ms, kShortestCompactionPause, kLongestCompactionPause);
    compactions.resume_at = now + compactions.pause;
    const DiskRoom room = space_.room().value_or(DiskRoom{});
    compactions.room_when_refused = std::max<std::int64_t>(0, room.with_reserve(ReserveUse::kUpkeep));
    next = Compaction::kPaused;
    log::debug("pausing compactions for {}: the disk has no room for the next one",
               format_duration(compactions.pause));
  } else if (compactions.state == Compaction::kCatchingUp && !is_far_behind(tables.list(family))) {
    next = Compaction::kNormal;
  }
  if (std::exchange(compactions.state, next) != next) tables.set_compaction(family, next);
}

// Each flush adds a file to level 0, and every read looks into all of them. This merges the longest run of
// neighbouring files that together stay within the usual size.
void Reclaimer::merge_small_files(Family family) {
  std::vector<TableFile> files = database_.tables().list(family);
  std::erase_if(files, [](const TableFile& file) { return file.level != 0; });
  if (files.size() < kLevel0FilesToMerge) return;
  const std::uint64_t most_bytes = std::min(kUsualFileBytes, space_.borrowable());
  std::vector<std::string> best;
  for (auto first = files.begin(); first != files.end(); ++first) {
    std::vector<std::string> run;
    std::uint64_t bytes = 0;
    for (auto file = first; file != files.end() && !file->busy && bytes + file->bytes <= most_bytes; ++file) {
      run.push_back(file->name);
      bytes += file->bytes;
    }
    if (run.size() > best.size()) best = std::move(run);
  }
  if (best.size() >= kFewestFilesInAMerge) database_.tables().merge(family, best);
}

// Removals are small, so they alone may never fill a write buffer. RocksDB compacts the removed messages away
// only after the removals have been flushed.
void Reclaimer::flush_removals(const std::vector<TableFile>& files) {
  std::uint64_t bytes = 0;
  std::uint64_t rows = 1;
  for (const TableFile& file : files) {
    bytes += file.bytes;
    rows += file.rows;
  }
  if (bytes < kWorthReclaimingBytes) return;
  if (unflushed_removals_ * (bytes / rows) < kWorthReclaimingBytes && ++flushes_put_off_ < kMaxFlushesPutOff)
    return;
  unflushed_removals_ = 0;
  flushes_put_off_ = 0;
  database_.tables().flush(Family::kMessages, false);
}

// A write-ahead log is deleted only when every family has flushed what it holds.
void Reclaimer::flush_write_ahead_logs(const DiskRoom& room) {
  const std::int64_t allowed = std::clamp<std::int64_t>(room.spare_bytes / 16, 2 * kMiB, 16 * kMiB);
  const std::uint64_t written = database_.written_bytes();
  if (std::cmp_less(written - written_at_last_flush_, allowed)) return;
  written_at_last_flush_ = written;
  for (const Family family : kFamilies) database_.tables().flush(family, true);
}

void Reclaimer::estimate(const std::vector<TableFile>& files, Removed removed) {
  std::ranges::sort(removed.keys);
  std::map<std::string, Estimate> estimates;
  for (const TableFile& file : files) {
    Estimate estimate = estimates_[file.name];
    const auto hits = std::ranges::upper_bound(removed.keys, file.last_key) -
                      std::ranges::lower_bound(removed.keys, file.first_key);
    const bool in_range = std::ranges::any_of(removed.ranges, [&](const auto& range) {
      return range.first <= file.last_key && file.first_key < range.second;
    });
    estimate.dead_bytes +=
        in_range ? file.bytes : hits * file.bytes / (file.rows > 0 ? file.rows : kRowsIfUncounted);
    estimate.changed = estimate.changed || hits > 0 || in_range || removed.unlisted;
    estimates.emplace(file.name, estimate);
  }
  estimates_ = std::move(estimates);
}

bool Reclaimer::worth_rewriting(const TableFile& file, std::uint64_t dead_bytes) const {
  return dead_bytes >
         std::min(file.bytes, kUsualFileBytes) / (in_reserve_ ? kWorthwhilePartInReserve : kWorthwhilePart);
}

// Prefers files that are probably worth rewriting, and among equals the one that was read longest ago.
const TableFile* Reclaimer::next_to_read(const std::vector<TableFile>& files, Instant now) const {
  const std::uint64_t room = space_.borrowable();
  const TableFile* best = nullptr;
  std::pair<bool, Instant> best_rank;
  for (const TableFile& file : files) {
    const Estimate& estimate = estimates_.at(file.name);
    const bool fits_now = estimate.room_needed > 0 && estimate.room_needed <= room;
    const bool likely = fits_now || worth_rewriting(file, estimate.dead_bytes);
    const bool due = estimate.changed && now >= rest_until_ && now >= estimate.read_at + kUnlikelyFilePeriod;
    const std::pair rank(!likely, estimate.read_at);
    if (file.busy || !(likely || due) || (best != nullptr && best_rank <= rank)) continue;
    if (database_.tables().is_shared(file)) continue;
    best = &file;
    best_rank = rank;
  }
  return best;
}

void Reclaimer::read_and_rewrite(const TableFile& file) {
  Estimate& estimate = estimates_.at(file.name);
  const bool was_likely = worth_rewriting(file, estimate.dead_bytes);
  const Instant start = std::chrono::steady_clock::now();
  const DeadRows dead = database_.tables().find_dead_rows(file);
  const Instant end = std::chrono::steady_clock::now();
  estimate = {.dead_bytes = dead.bytes, .changed = false, .read_at = end};
  if (!worth_rewriting(file, dead.bytes)) {
    if (!was_likely) rest_until_ = end + kRestPerUnlikelyRead * (end - start);
    return;
  }

  estimate.dead_bytes = 0;  // If it does not fit, it is read again when as much more has been removed.
  const std::uint64_t room = space_.borrowable();
  const std::uint64_t rest = file.bytes - std::min(file.bytes, dead.bytes);
  if (rest > room + kSmallFileBytes) {
    estimate.room_needed = rest;
    return;
  }
  std::vector<std::string> outputs;
  switch (database_.tables().drop_dead_rows(file, dead, outputs)) {
    case TableFiles::Rewrite::kDone:
      for (const std::string& name : outputs) estimates_[name] = {.changed = false, .read_at = end};
      return;
    case TableFiles::Rewrite::kBusy:
      estimate = {.read_at = end};
      return;
    case TableFiles::Rewrite::kNoRoom:
      estimate.room_needed = std::max(rest, room + kSmallFileBytes);
      return;
  }
}

}  // namespace baton::journal
