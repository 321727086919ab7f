#include "journal/writer.h"

#include <algorithm>
#include <utility>

#include "base/worker.h"

namespace baton::journal {
namespace {

// How long work that needs no sync waits for a synced batch that it can join.
constexpr auto kUnsyncedWriteDelay = 3ms;
constexpr std::uint64_t kTrimsPerRetention = 8;
constexpr std::size_t kLargeEntryBytes = 16 * kMiB;

}  // namespace

Writer::Writer(Database& database, SpaceTracker& space, std::uint64_t log_retention, Events events)
    : database_(database),
      editor_(database),
      initial_state_(static_cast<const JournalState&>(editor_.state())),
      space_(space),
      log_retention_(log_retention),
      events_(std::move(events)),
      asked_{.committed = initial_state_.committed},
      applied_(initial_state_.committed),
      thread_([this] { run(); }) {}

Writer::Ticket Writer::write(Write write) {
  if (write.entry) space_.on_appended(write.entry->weight());
  std::unique_lock lock(mutex_);
  asked_.writes.push_back(std::move(write));
  const Ticket ticket = asked_.last_to_sync = ++asked_.last_ticket;
  if (waiting_since_) return ticket;  // The writer is busy, and will find this before it waits.
  waiting_since_ = std::chrono::steady_clock::now();
  lock.unlock();
  wake_writer_.notify_one();
  return ticket;
}

void Writer::write_later(std::function<void(JournalEditor&)> change) {
  const std::lock_guard lock(mutex_);
  asked_.writes.push_back({std::move(change), nullptr});
  ++asked_.last_ticket;
  if (asleep_) wake_writer_.notify_one();
}

void Writer::commit(LogIndex index) {
  const std::lock_guard lock(mutex_);
  asked_.committed = index;
  if (asleep_) wake_writer_.notify_one();
}

void Writer::set_log_retention(std::uint64_t bytes) {
  if (bytes < log_retention_.exchange(bytes))
    write_later([this](JournalEditor& /*editor*/) { next_trim_report_at_ = 0; });
}

bool Writer::await_applied(LogIndex index) {
  std::unique_lock lock(mutex_);
  if (applied_ < index) {
    awaited_ = std::max(awaited_, index);
    wake_writer_.notify_one();
    wake_readers_.wait(lock, [&] { return applied_ >= index || ended_; });
  }
  return applied_ >= index;
}

Duration Writer::stalled_for() const {
  const std::lock_guard lock(mutex_);
  return waiting_since_ ? elapsed(*waiting_since_, std::chrono::steady_clock::now()) : Duration{};
}

void Writer::finish() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    finishing_ = true;
  }
  wake_writer_.notify_one();
  thread_.join();
}

void Writer::run() {
  name_this_thread("journal-write");
  try {
    for (Work work; take(work); work.writes.clear()) perform(work);
  } catch (const std::exception& failure) {
    events_.on_failure(failure);
  }
  const std::lock_guard lock(mutex_);
  ended_ = true;
  wake_readers_.notify_all();
}

bool Writer::take(Work& work) {
  std::unique_lock lock(mutex_);
  const auto urgent = [this] {
    return asked_.last_to_sync > synced_ticket_ || awaited_ > applied_ || finishing_;
  };
  const auto any = [this] { return !asked_.writes.empty() || asked_.committed > applied_; };
  wake_writer_.wait_for(lock, kUnsyncedWriteDelay, urgent);
  asleep_ = true;
  wake_writer_.wait(lock, [&] { return any() || finishing_; });
  asleep_ = false;
  if (!any()) return false;
  work.writes.swap(asked_.writes);
  work.last_ticket = asked_.last_ticket;
  work.last_to_sync = asked_.last_to_sync;
  work.committed = asked_.committed;
  return true;
}

void Writer::perform(const Work& work) {
  Ticket ticket = work.last_ticket - work.writes.size();
  for (const Write& write : work.writes) {
    if (editor_.batch_is_full()) write_batch(ticket, true);
    if (write.change) write.change(editor_);
    if (write.entry) {
      if (write.entry->weight() >= kLargeEntryBytes) flush_earlier_large_entries();
      editor_.append(*write.entry);
      batched_weight_ += write.entry->weight();
    }
    ++ticket;
  }
  // Entries are applied after all the writes, because one of those may be a cut, before which the same
  // indexes belong to other entries.
  editor_.apply(work.committed);
  write_batch(ticket, work.last_to_sync > synced_ticket_);
  report_trimmable();
}

// A write buffer grows to hold an entry of any size, and RocksDB keeps up to three of them. Waiting here
// means that it holds one large entry at a time.
void Writer::flush_earlier_large_entries() {
  if (database_.tables().unflushed_bytes(Family::kMessages) < kLargeEntryBytes) return;
  database_.tables().flush(Family::kMessages, true);
  const std::lock_guard lock(mutex_);
  waiting_since_ = std::chrono::steady_clock::now();  // The flush has shown that the disk works.
}

void Writer::write_batch(Ticket ticket, bool sync) {
  const Instant start = std::chrono::steady_clock::now();
  editor_.write(sync);
  const Instant end = std::chrono::steady_clock::now();
  space_.on_written(std::exchange(batched_weight_, 0));
  {
    const std::lock_guard lock(mutex_);
    if (awaited_ > applied_) wake_readers_.notify_all();
    applied_ = editor_.state().committed;
    if (sync) {
      synced_ticket_ = ticket;
      waiting_since_ = asked_.last_to_sync > ticket ? std::optional(end) : std::nullopt;
    }
  }
  if (sync) events_.on_synced({ticket, editor_.state().last, end - start});
}

void Writer::report_trimmable() {
  if (editor_.applied_weight() < next_trim_report_at_) return;
  next_trim_report_at_ = editor_.applied_weight() + log_retention_ / kTrimsPerRetention + 1;
  const LogIndex up_to = editor_.trim_point(log_retention_);
  if (up_to != editor_.state().trimmed) events_.on_trimmable(up_to);
}

}  // namespace baton::journal
