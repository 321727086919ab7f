#include "journal/disk_log.h"

#include <algorithm>
#include <bit>

#include "base/assert.h"
#include "journal/reading.h"

namespace baton::journal {
namespace {

constexpr Duration kSavedCheckPeriod = 5s;
constexpr std::uint64_t kLeastLogRetention = 2 * kMiB;

// Settling a message lengthens the log, so on a disk that is short of space the log must shrink as messages
// go. It goes by powers of two, which keeps it from being trimmed at every measurement.
std::uint64_t affordable_retention(const DiskSpace& disk, std::uint64_t wanted) {
  if (!disk.room || !is_short(*disk.room)) return wanted;
  const std::uint64_t spare = disk.room->spare_or_none();
  return std::min(wanted,
                  std::bit_floor(std::max(kLeastLogRetention, std::min(spare, disk.journal_bytes) / 4)));
}

// Turns a callback for the loop into one that any thread may call.
template <typename Value, typename Callback>
std::function<void(Value)> posting(Scheduler& loop, const Callback& callback) {
  return [&loop, callback](Value value) {
    loop.post([callback = callback, value = std::move(value)]() mutable { callback(value); });
  };
}

}  // namespace

DiskLog::DiskLog(Scheduler& loop, JournalOptions options, Journal::Events events)
    : loop_(loop),
      events_(std::move(events)),
      keeper_(std::move(options)),
      errands_(loop),
      disk_watch_(loop, keeper_.space(), [this] { on_disk_measured(); }) {}

void DiskLog::open() {
  end_session();
  start_session({}, events_.on_opened);
}

void DiskLog::start_session(Task prepare, Task opened) {
  struct Opening {
    Session* session = nullptr;
    DiskSpace disk_space;
    std::string error;
  };
  session_ = nullptr;
  const Session::Events events{
      posting<Writer::Synced>(loop_,
                              session_lifetime_.guard([this](const auto& synced) { on_synced(synced); })),
      posting<LogIndex>(loop_, session_lifetime_.guard([this](LogIndex up_to) { on_surplus(up_to); })),
      posting<std::string>(loop_, session_lifetime_.guard([this](const auto& cause) { fail(cause); }))};
  errands_.run<Opening>(
      keeper_thread_,
      [this, events, prepare = std::move(prepare)]() -> Opening {
        try {
          if (prepare) prepare();
          return {&keeper_.open(events), keeper_.space().survey(), {}};
        } catch (const std::exception& failure) {
          return {.error = keeper_.directory().explain(failure)};
        }
      },
      [this, opened = std::move(opened)](const Opening& opening) {
        if (opening.session == nullptr) return fail(opening.error);
        session_ = opening.session;
        installing_ = false;
        state_ = session_->writer().initial_state();
        synced_ = state_.last;
        disk_watch_.reset(opening.disk_space);
        limit_saved();
        if (opened) opened();
      });
}

void DiskLog::end_session() {
  session_ = nullptr;
  installing_ = false;
  reclaiming_ = false;
  cut_.reset();
  session_lifetime_.renew();
  errands_.drop_callbacks();
  std::exchange(awaiting_sync_, {}).clear();
}

void DiskLog::fail(const std::string& cause) {
  end_session();
  keeper_thread_.post([this] {
    keeper_.discard_staged();
    keeper_.close();
  });
  if (const auto on_failed = events_.on_failed) on_failed(cause);
}

bool DiskLog::writable() const {
  BATON_ASSERT(!installing_, "the log was written to while a checkpoint was being installed");
  return session_ != nullptr;
}

Duration DiskLog::stalled_for() const {
  return session_ != nullptr ? session_->writer().stalled_for() : Duration{};
}

void DiskLog::append(EntryPtr entry) {
  if (!writable()) return;
  state_.extend(*entry);
  disk_watch_.on_appended(entry->weight());
  session_->writer().write({{}, std::move(entry)});
}

void DiskLog::commit(LogIndex index) {
  if (!writable() || index <= state_.committed) return;
  BATON_ASSERT(index <= state_.last, "commit {}, last {}", number(index), number(state_.last));
  state_.committed = index;
  drop_met_needs();
  session_->writer().commit(index);
}

void DiskLog::require(Position needs) {
  if (!writable()) return;
  state_.needs = needs;
  drop_met_needs();
  session_->writer().write_later([needs](Recorder& recorder) { recorder.set_needs(needs); });
}

void DiskLog::drop_met_needs() {
  if (state_.needs && state_.needs->index <= state_.committed) state_.needs.reset();
}

void DiskLog::store_and_append(Marks marks, EntryPtr entry, Task done) {
  if (!writable()) return;
  state_.marks = marks;
  if (entry) state_.extend(*entry);
  const auto change = [marks](Recorder& recorder) { recorder.set_marks(marks); };
  awaiting_sync_.emplace_back(session_->writer().write({change, std::move(entry)}), std::move(done));
}

void DiskLog::follow(JournalId journal_id, LogIndex prefix, Task done) {
  if (!writable()) return;
  state_.cut_after(prefix);
  state_.journal_id = journal_id;
  state_.marks.in_group = true;
  synced_ = std::min(synced_, prefix);
  const auto change = [&directory = keeper_.directory(), journal_id, prefix,
                       marks = state_.marks](Recorder& recorder) {
    recorder.cut_after(prefix, directory);
    recorder.set_journal_id(journal_id);
    recorder.set_marks(marks);
  };
  const Writer::Ticket ticket = session_->writer().write({change, nullptr});
  cut_ = Cut{ticket, cut_ ? std::min(cut_->prefix, prefix) : prefix};
  awaiting_sync_.emplace_back(ticket, [this, done = std::move(done)] {
    limit_saved();
    if (done) done();
  });
}

void DiskLog::on_synced(const Writer::Synced& synced) {
  sync_latency_.observe(synced.latency);
  disk_watch_.on_synced();
  if (cut_ && cut_->ticket <= synced.ticket) cut_.reset();
  const LogIndex before = synced_;
  synced_ = cut_ ? std::min(synced.last, cut_->prefix) : synced.last;
  const bool risen = synced_ > before;

  const auto session = session_lifetime_.watch();
  while (!awaiting_sync_.empty() && awaiting_sync_.front().first <= synced.ticket) {
    const Task done = std::move(awaiting_sync_.front().second);
    awaiting_sync_.pop_front();
    if (done) done();
    if (session.expired()) return;
  }
  if (const auto observer = observer_; risen && observer && *observer) (*observer)();
}

Handle DiskLog::pin(LogIndex index) {
  std::erase_if(pins_, [](const auto& pin) { return pin.expired(); });
  auto pin = std::make_shared<LogIndex>(index);
  pins_.emplace_back(pin);
  return pin;
}

void DiskLog::on_surplus(LogIndex up_to) {
  if (session_ == nullptr || installing_) return;
  const auto room = disk_space().room;
  // A follower that loses its place gets a checkpoint later. A full disk would end this member's role.
  const bool keeps_pins = !room || room->with_reserve(ReserveUse::kCheckpoint) >= 0;
  for (const auto& pin : pins_) {
    if (const auto index = pin.lock(); index && keeps_pins) up_to = std::min(up_to, *index);
  }
  if (up_to <= state_.trimmed) return;
  state_.trimmed = up_to;
  const auto trim = [up_to](Recorder& recorder) { recorder.trim(up_to); };
  if (room && is_short(*room)) {
    session_->writer().write({trim, nullptr});  // Its files go only with a sync.
  } else {
    session_->writer().write_later(trim);
  }
}

template <typename Result, typename Read>
void DiskLog::read_applied(LogIndex applied, Read read, std::function<void(Result)> done) {
  if (session_ == nullptr) return;
  errands_.run<Result>(
      session_->reader(),
      [session = session_, applied, read = std::move(read)]() mutable -> std::optional<Result> {
        try {
          if (session->writer().await_applied(applied)) return read(session->database());
        } catch (const std::exception& failure) {
          session->fail(failure);
        }
        return std::nullopt;
      },
      std::move(done));
}

void DiskLog::read(LogIndex after, LogIndex up_to, std::size_t max_bytes, std::function<void(LogRead)> done) {
  // An empty range is still answered by the reader, in its turn.
  up_to = after < state_.trimmed ? after : std::min(up_to, synced_);
  read_applied(
      LogIndex{},
      [after, up_to, max_bytes](const Database& database) {
        return read_log(database, after, up_to, max_bytes);
      },
      std::move(done));
}

void DiskLog::scan(Scan scan, std::function<void(Rows)> done) {
  read_applied(
      state_.committed,
      [scan = std::move(scan)](const Database& database) { return scan_table(database, scan); },
      std::move(done));
}

void DiskLog::get(Table table, std::vector<std::string> keys, std::function<void(Values)> done) {
  read_applied(
      state_.committed,
      [table, keys = std::move(keys)](const Database& database) mutable {
        return get_values(database, table, std::move(keys));
      },
      std::move(done));
}

void DiskLog::on_disk_measured() {
  if (session_ == nullptr || installing_) return;
  session_->writer().set_log_retention(affordable_retention(disk_space(), keeper_.options().log_retention));
  reclaim();
}

void DiskLog::reclaim() {
  if (std::exchange(reclaiming_, true)) return;
  errands_.run<bool>(
      keeper_thread_, [this] { return keeper_.reclaim(); },
      [this](bool more) {
        reclaiming_ = false;
        if (more) reclaim();
      });
}

void DiskLog::limit_saved() {
  attempt([this] { keeper_.limit_saved(); },
          [this](const std::string& /*error*/) {
            saved_timer_ = loop_.after(kSavedCheckPeriod, [this] { limit_saved(); });
          });
}

void DiskLog::attempt(Task work, Done done) {
  errands_.run<std::string>(
      keeper_thread_, [this, work = std::move(work)] { return keeper_.directory().failure_of(work); },
      std::move(done));
}

}  // namespace baton::journal
