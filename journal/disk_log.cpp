#include "journal/disk_log.h"

#include <algorithm>
#include <bit>

#include "base/assert.h"
#include "base/posting.h"
#include "journal/outgoing_checkpoint.h"

namespace baton::journal {
namespace {

constexpr std::size_t kSlowToFreeBytes = 8 * kMiB;
constexpr std::uint64_t kLeastLogRetention = 2 * kMiB;

// Settling a message adds to the log. So on a disk that is short of space, less log is kept, or draining a
// queue would fill the disk. The result is a power of two, so that it does not change with every measurement.
std::uint64_t affordable_retention(const DiskSpace& disk, std::uint64_t wanted) {
  if (!disk.room || !is_short(*disk.room)) return wanted;
  const std::uint64_t spare = disk.room->spare_or_none();
  return std::min(wanted,
                  std::bit_floor(std::max(kLeastLogRetention, std::min(spare, disk.journal_bytes) / 4)));
}

}  // namespace

DiskLog::DiskLog(Scheduler& loop, JournalOptions options, Journal::Events events)
    : loop_(loop),
      events_(std::move(events)),
      maintenance_(loop, std::move(options)),
      disk_monitor_(loop, maintenance_.manager().space(), [this] { on_disk_measured(); }),
      reader_(loop, state_, disk_monitor_) {}

void DiskLog::open() {
  forget_database();
  open_database({}, events_.on_opened);
}

void DiskLog::open_database(Task prepare, Task opened) {
  struct Opening {
    OpenDatabase* database = nullptr;
    DiskSpace disk_space;
    std::string error;
  };
  set_database(nullptr);
  const OpenDatabase::Events events{
      posting(loop_, database_lifetime_.guard([this](const auto& synced) { on_synced(synced); })),
      posting(loop_, database_lifetime_.guard([this](LogIndex up_to) { on_trimmable(up_to); })),
      posting(loop_, database_lifetime_.guard([this](const auto& cause) { fail(cause); }))};
  maintenance_.run<Opening>(
      [&manager = maintenance_.manager(), events, prepare = std::move(prepare)]() -> Opening {
        try {
          if (prepare) prepare();
          return {&manager.open(events), manager.space().survey(), {}};
        } catch (const std::exception& failure) {
          return {.error = manager.directory().explain(failure)};
        }
      },
      [this, opened = std::move(opened)](const Opening& opening) {
        if (opening.database == nullptr) return fail(opening.error);
        set_database(opening.database);
        installing_ = false;
        state_ = database_->writer().initial_state();
        synced_ = state_.last;
        disk_monitor_.reset(opening.disk_space);
        maintenance_.limit_saved();
        if (opened) opened();
      });
}

void DiskLog::set_database(OpenDatabase* database) {
  database_ = database;
  reader_.set_database(database);
}

void DiskLog::forget_database() {
  set_database(nullptr);
  installing_ = false;
  cut_.reset();
  database_lifetime_.renew();
  maintenance_.drop_callbacks();
  reader_.drop_callbacks();
  std::exchange(awaiting_sync_, {}).clear();
}

void DiskLog::fail(const std::string& cause) {
  forget_database();
  maintenance_.worker().post([&manager = maintenance_.manager()] {
    manager.discard_staged();
    manager.close();
  });
  if (const auto on_failed = events_.on_failed) on_failed(cause);
}

bool DiskLog::writable() const {
  BATON_ASSERT(!installing_, "the log was written to while a checkpoint was being installed");
  return database_ != nullptr;
}

Duration DiskLog::stalled_for() const {
  return database_ != nullptr ? database_->writer().stalled_for() : Duration{};
}

void DiskLog::append(EntryPtr entry) {
  if (!writable()) return;
  state_.extend(*entry);
  disk_monitor_.on_appended(entry->weight());
  database_->writer().write({{}, std::move(entry)});
}

void DiskLog::commit(LogIndex index) {
  if (!writable() || index <= state_.committed) return;
  BATON_ASSERT(index <= state_.last, "commit {}, last {}", number(index), number(state_.last));
  state_.committed = index;
  state_.drop_met_needs();
  database_->writer().commit(index);
}

void DiskLog::release(EntryPtr entry) {
  if (database_ == nullptr || entry->weight() < kSlowToFreeBytes) return;
  database_->writer().write_later(
      [entry = std::move(entry)](JournalEditor& /*editor*/) mutable { entry.reset(); });
}

void DiskLog::require(Position needs, std::optional<LogIndex> whole_at) {
  if (!writable()) return;
  state_.require(needs, whole_at);
  database_->writer().write_later([needs, whole_at, committed = state_.committed](JournalEditor& editor) {
    editor.apply(committed);
    editor.require(needs, whole_at);
  });
}

void DiskLog::store_and_append(Marks marks, EntryPtr entry, Task done) {
  if (!writable()) return;
  state_.marks = marks;
  if (entry) state_.extend(*entry);
  const auto change = [marks](JournalEditor& editor) { editor.set_marks(marks); };
  awaiting_sync_.emplace_back(database_->writer().write({change, std::move(entry)}), std::move(done));
}

void DiskLog::follow(JournalId journal_id, LogIndex prefix, Task done) {
  if (!writable()) return;
  state_.cut_after(prefix);
  state_.journal_id = journal_id;
  state_.marks.in_group = true;
  synced_ = std::min(synced_, prefix);
  const auto change = [&directory = maintenance_.manager().directory(), journal_id, prefix,
                       marks = state_.marks](JournalEditor& editor) {
    editor.cut_after(prefix, directory);
    editor.set_journal_id(journal_id);
    editor.set_marks(marks);
  };
  const Writer::Ticket ticket = database_->writer().write({change, nullptr});
  cut_ = Cut{ticket, cut_ ? std::min(cut_->prefix, prefix) : prefix};
  awaiting_sync_.emplace_back(ticket, [this, done = std::move(done)] {
    maintenance_.limit_saved();
    if (done) done();
  });
}

void DiskLog::on_synced(const Writer::Synced& synced) {
  sync_latency_.observe(synced.latency);
  disk_monitor_.on_synced();
  if (cut_ && cut_->ticket <= synced.ticket) cut_.reset();
  const LogIndex before = synced_;
  synced_ = cut_ ? std::min(synced.last, cut_->prefix) : synced.last;
  const bool risen = synced_ > before;

  const auto same_database = database_lifetime_.watch();
  while (!awaiting_sync_.empty() && awaiting_sync_.front().first <= synced.ticket) {
    const Task done = std::move(awaiting_sync_.front().second);
    awaiting_sync_.pop_front();
    if (done) done();
    if (same_database.expired()) return;
  }
  if (const auto observer = observer_; risen && observer && *observer) (*observer)();
}

Handle DiskLog::pin(LogIndex index) {
  std::erase_if(pins_, [](const auto& pin) { return pin.expired(); });
  auto pin = std::make_shared<LogIndex>(index);
  pins_.emplace_back(pin);
  return pin;
}

void DiskLog::on_trimmable(LogIndex up_to) {
  if (database_ == nullptr || installing_) return;
  const auto room = disk_monitor_.current().room;
  // On a nearly full disk, pins are ignored. A follower whose entries are trimmed can get a checkpoint later,
  // whereas a full disk would end this member's role.
  const bool keeps_pins = !room || room->with_reserve(ReserveUse::kCheckpoint) >= 0;
  for (const auto& pin : pins_) {
    if (const auto index = pin.lock(); index && keeps_pins) up_to = std::min(up_to, *index);
  }
  if (up_to <= state_.trimmed) return;
  state_.trimmed = up_to;
  const auto trim = [up_to](JournalEditor& editor) { editor.trim(up_to); };
  if (room && is_short(*room)) {
    database_->writer().write({trim, nullptr});  // The log's files are freed only after a sync.
  } else {
    database_->writer().write_later(trim);
  }
}

void DiskLog::read(LogIndex after, LogIndex up_to, std::size_t max_bytes, std::function<void(LogRead)> done) {
  // Even an empty range goes to the reader, so that answers come in the order of asking.
  reader_.read_entries(after, after < state_.trimmed ? after : std::min(up_to, synced_), max_bytes,
                       std::move(done));
}

void DiskLog::on_disk_measured() {
  if (database_ == nullptr || installing_) return;
  database_->writer().set_log_retention(
      affordable_retention(disk_monitor_.current(), maintenance_.manager().options().log_retention));
  maintenance_.reclaim();
}

void DiskLog::checkpoint(std::function<void(std::unique_ptr<Checkpoint>)> done) {
  if (database_ != nullptr) OutgoingCheckpoint::make(maintenance_, std::move(done));
}

void DiskLog::stage(std::uint64_t offset, std::string bytes, Done done) {
  if (!writable()) return;
  maintenance_.attempt(
      [&manager = maintenance_.manager(), offset, bytes = std::move(bytes)] { manager.stage(offset, bytes); },
      std::move(done));
}

void DiskLog::discard_staged() {
  if (!installing_)
    maintenance_.worker().post([&manager = maintenance_.manager()] { manager.discard_staged(); });
}

void DiskLog::install(Done done) {
  if (!writable()) return;
  installing_ = true;
  Marks marks = state_.marks;
  marks.in_group = true;
  DirectoryManager& manager = maintenance_.manager();
  maintenance_.attempt([&manager, marks] { manager.check_staged(marks); },
                       [this, &manager, done = std::move(done)](const std::string& error) {
                         if (!error.empty()) {
                           installing_ = false;
                           return done(error);
                         }
                         open_database([&manager, replaced = state_] { manager.swap_in_staged(replaced); },
                                       [done] { done({}); });
                       });
}

}  // namespace baton::journal
