#include "replication/live_log.h"

#include <algorithm>
#include <utility>

#include "base/assert.h"

namespace baton {

LiveLog::LiveLog(Scheduler& loop, Log& log, LiveLogOptions options)
    : loop_(loop), log_(log), options_(std::move(options)) {
  const LogIndex last = log_.state().last;
  BATON_ASSERT(log_.synced() == last, "synced {}, last {}", number(log_.synced()), number(last));
  if (last > log_.state().committed) log_.commit(last);
  progress_.appended = progress_.committed = last;
  if (copies_ >= options_.min_copies) progress_.confirmed = last;
  log_.observe([this] { update(); });
}

LiveLog::~LiveLog() {
  log_.observe([] {});
}

LogIndex LiveLog::append(Changes changes) {
  BATON_ASSERT(changes.bytes().size() <= Changes::kMaxBytes, "{} bytes", changes.bytes().size());
  const LogIndex index = log_.state().last + 1;
  if (options_.opening) options_.opening->first_index = index;
  auto entry = std::make_shared<const Entry>(
      Entry{loop_.wall_time(), std::exchange(options_.opening, std::nullopt), std::move(changes)});
  log_.append(entry);
  add_to_tail(index, std::move(entry));
  return index;
}

void LiveLog::adopt(EntryPtr entry) { add_to_tail(log_.state().last, std::move(entry)); }

void LiveLog::add_to_tail(LogIndex index, EntryPtr entry) {
  progress_.appended = index;
  progress_.uncommitted_bytes += entry->weight();
  tail_.push_back({index, std::move(entry), loop_.now()});
  if (on_append_) on_append_();
}

const EntryPtr& LiveLog::uncommitted(LogIndex index) const {
  BATON_ASSERT(!tail_.empty() && index >= tail_.front().index, "entry {} is committed", number(index));
  const Uncommitted& found = tail_.at(index - tail_.front().index);
  BATON_ASSERT(found.index == index, "{} != {}", number(found.index), number(index));
  return found.entry;
}

void LiveLog::set_ceiling(LogIndex ceiling, std::size_t backups_in_sync) {
  ceiling_ = ceiling;
  copies_ = 1 + backups_in_sync;
  update();
}

void LiveLog::set_min_copies(std::size_t min_copies) {
  options_.min_copies = min_copies;
  update();
}

void LiveLog::go_alone() {
  ceiling_.reset();
  progress_.backup_room.reset();
  copies_ = 1;
  update();
}

void LiveLog::resume() {
  progress_.paused = false;
  update();
  announce();
}

void LiveLog::pause() {
  progress_.paused = true;
  announce();
}

void LiveLog::update() {
  if (progress_.paused) return;
  const LogIndex reached = ceiling_ ? std::min(*ceiling_, log_.synced()) : log_.synced();
  const LogIndex committed = std::max(progress_.committed, reached);
  const LogIndex confirmed = copies_ >= options_.min_copies ? committed : progress_.confirmed;
  if (committed == progress_.committed && confirmed == progress_.confirmed) return;

  for (const Instant now = loop_.now(); !tail_.empty() && tail_.front().index <= committed;
       tail_.pop_front()) {
    progress_.uncommitted_bytes -= tail_.front().entry->weight();
    if (options_.commit_latency != nullptr) options_.commit_latency->observe(now - tail_.front().appended_at);
    if (on_entry_) on_entry_(tail_.front().index, tail_.front().entry);
    log_.release(std::move(tail_.front().entry));
  }
  // After the entries are released, because a commit can start a flush, which copies large messages.
  if (committed > progress_.committed) log_.commit(committed);
  progress_.committed = committed;
  progress_.confirmed = confirmed;
  announce();
}

void LiveLog::announce() {
  if (on_progress_) on_progress_();
  if (on_commit_) on_commit_();
}

}  // namespace baton
