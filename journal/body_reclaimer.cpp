#include "journal/body_reclaimer.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "base/log.h"

namespace baton::journal {
namespace {

constexpr std::size_t kProbesPerStep = 1024;
constexpr std::size_t kDueFilesPerStep = 8;
constexpr Duration kIdleBodyFile = 1s;
// A file is rewritten if that frees this part of it.
constexpr std::uint64_t kDeadPart = 2;
constexpr std::uint64_t kDeadPartWhenShort = 8;

// With less than this above the limit, spare files could be what holds a producer back.
constexpr std::uint64_t kLeastRoomForSpares = kGiB;

}  // namespace

bool BodyReclaimer::step(bool removed, const std::optional<DiskRoom>& room) {
  if (removed) ++removals_;
  short_of_space_ = room && is_short(*room);
  close_idle_file();
  const bool more = reclaim_due_files();

  SpareFiles& spares = database_.bodies().spares();
  if (room && room->spare_or_none() < room->min_free_bytes + kLeastRoomForSpares) spares.free_all();
  return spares.free_some() || more;
}

bool BodyReclaimer::reclaim_due_files() {
  const std::set<BodyFile> due = due_files();

  Database::Batch batch(database_);
  std::vector<BodyFile> unused;
  for (const BodyFile file : due)
    if (reclaim(file, batch)) unused.push_back(file);
  // The sync also makes the removals of the messages durable. Without it, a power cut could bring a message
  // back after its file has gone.
  if (!batch.empty() && !batch.write_unless_stalled()) {
    // Waiting is no option, since only this thread can end a stall on a full disk. A later step starts over.
    for (const BodyFile file : due) known_.erase(file);
    return false;
  }
  for (const BodyFile file : unused) remove(file, known_[file].borrowed_bytes);
  return !unused.empty();
}

void BodyReclaimer::close_idle_file() {
  const auto file = database_.bodies().idle_file(kIdleBodyFile);
  if (!file || std::exchange(known_[*file].idle_counted, removals_) == removals_) return;
  if (is_sparse(*file, count(*file))) database_.bodies().close_open_file();
}

// Messages mostly leave in the order in which they came, so one look at its last body finds most dead files.
// Only a few of the others are counted in each step.
std::set<BodyFile> BodyReclaimer::due_files() {
  const BodyFiles& files = database_.bodies();
  const Instant now = std::chrono::steady_clock::now();
  const auto walk = [&](BodyFile& last, std::size_t most, const auto& is_due) {
    std::set<BodyFile> due;
    for (std::size_t left = std::min(files.count(), kProbesPerStep); left > 0 && due.size() < most; --left) {
      const auto next = files.next_settled(last);
      if (!next) break;
      last = *next;
      if (is_due(known_[last])) due.insert(last);
    }
    return due;
  };
  std::set<BodyFile> due = walk(last_probed_, kDueFilesPerStep, [&](Known& known) {
    const bool waited = known.sparse_since && elapsed(*known.sparse_since, now) >= kRewriteDelay;
    return waited || (std::exchange(known.probed, removals_) != removals_ && ends_dead(last_probed_));
  });
  due.merge(walk(last_counted_, short_of_space_ ? kDueFilesPerStep : 1, [&](const Known& known) {
    return known.counted != removals_ || (short_of_space_ && known.sparse_since);
  }));
  return due;
}

bool BodyReclaimer::ends_dead(BodyFile file) const {
  bool dead = true;
  visit_bodies(database_, file.number, [&](const Body& last) {
    dead = last.file != file || !is_live(database_, last);
    return false;
  });
  return dead;
}

BodyReclaimer::Census BodyReclaimer::count(BodyFile file) const {
  Census census;
  visit_bodies(database_, file.number, [&](const Body& body) {
    // After a crash in a rewrite, the other serial's file is there too.
    if (body.file != file) return true;
    const bool live = is_live(database_, body);
    (live ? census.live : census.dead).push_back(body);
    if (live) census.live_bytes += body.size;
    return true;
  });
  std::ranges::reverse(census.live);
  return census;
}

bool BodyReclaimer::is_sparse(BodyFile file, const Census& census) const {
  const std::uint64_t bytes = std::filesystem::file_size(database_.bodies().path_of(file));
  return census.live_bytes <= bytes - bytes / (short_of_space_ ? kDeadPartWhenShort : kDeadPart) &&
         census.live_bytes < bytes;
}

bool BodyReclaimer::reclaim(BodyFile file, Database::Batch& batch) {
  Known& known = known_[file];
  known.counted = removals_;
  Census census = count(file);
  for (const Body& body : census.dead) batch.erase(Family::kState, body.index_key);
  if (census.live.empty()) return true;

  const Instant now = std::chrono::steady_clock::now();
  known.sparse_since =
      is_sparse(file, census) ? std::optional(known.sparse_since.value_or(now)) : std::nullopt;
  if (!known.sparse_since || (!short_of_space_ && elapsed(*known.sparse_since, now) < kRewriteDelay))
    return false;
  // While a checkpoint has a link to the file, rewriting it would only take more room.
  const bool shared = std::filesystem::hard_link_count(database_.bodies().path_of(file)) > 1;
  known.sparse_since = now;
  if (shared || census.live_bytes > space_.borrowable() || !rewrite(file, census.live)) return false;
  for (const Body& body : census.live) batch.put(Family::kState, body.index_key, body.encode());
  return true;
}

// Like a compaction, it borrows its room, and gives up as soon as the journal's own writes need that.
bool BodyReclaimer::rewrite(BodyFile file, std::vector<Body>& live) {
  BodyFiles& files = database_.bodies();
  File from = File::open(files.path_of(file));
  const BodyFile successor = files.add_successor(file);
  try {
    File to = File::create(files.path_of(successor));
    std::uint64_t offset = 0;
    for (Body& body : live) {
      copy_body(from, body, to, offset);
      body.file = successor;
      body.offset = std::exchange(offset, offset + body.size);
    }
    to.sync_data();
    sync_path(files.path_of(successor).parent_path());
    return true;
  } catch (const Damaged&) {
    throw;
  } catch (const Error& failure) {
    log::debug("gave up rewriting {}: {}", file.name(), failure.what());
    remove(successor, std::exchange(known_[file].borrowed_bytes, 0));
    return false;
  }
}

// The checksum is carried over, so a changed byte is neither hidden nor found here.
void BodyReclaimer::copy_body(File& from, const Body& body, File& to, std::uint64_t offset) {
  for (std::uint64_t copied = 0; copied < body.size;) {
    const std::string piece =
        from.read_at(body.offset + copied, std::min<std::uint64_t>(body.size - copied, kMiB));
    if (piece.empty()) throw Damaged("{} is cut short", database_.bodies().path_of(body.file).string());
    if (!space_.borrow(piece.size())) throw Error("the disk has no room for it");
    known_[body.file].borrowed_bytes += piece.size();
    to.write(piece);
    to.start_sync(offset + copied, piece.size());
    copied += piece.size();
  }
}

// Only the files of a rewrite give back borrowed room.
void BodyReclaimer::remove(BodyFile file, std::uint64_t borrowed_bytes) {
  known_.erase(file);
  if (borrowed_bytes == 0) return database_.bodies().retire(file);
  space_.remove_table(borrowed_bytes, [&] { database_.bodies().remove(file); });
}

}  // namespace baton::journal
