#include "tests/sim/disk.h"

#include <utility>

#include "base/assert.h"

namespace baton::sim {
namespace {

// Its bytes name a snapshot, and come in several chunks.
class SimulatedCheckpoint final : public Checkpoint {
 public:
  SimulatedCheckpoint(World& world, Process& process, std::size_t snapshot)
      : world_(world), process_(process), rest_(fmt::format("{:032}", snapshot)) {}

  [[nodiscard]] std::uint64_t size() const override { return 32; }
  void read(std::size_t /*max_bytes*/, std::function<void(std::string)> done) override {
    process_.at(world_.within(30ms), [done, chunk = rest_.substr(0, 8)] { done(chunk); });
    rest_.erase(0, 8);
  }

 private:
  World& world_;
  Process& process_;
  std::string rest_;
};

EntryPtr copy_of(const Entry& entry) {
  Entry copy{entry.time, entry.opens, {}};
  entry.changes.for_each([&](const Change& change) { copy.changes.add(change); });
  return std::make_shared<const Entry>(std::move(copy));
}

std::string describe(const std::optional<Version>& version) {
  return version ? fmt::format("{}/{:04x}", number(version->sequence), version->token & 0xffff) : "-";
}

}  // namespace

SimulatedLog::SimulatedLog(World& world, Process& process, Disk& disk, Snapshots& snapshots)
    : world_(world), process_(process), disk_(disk), snapshots_(snapshots), contents_(disk.synced) {}

SimulatedLog::~SimulatedLog() {
  for (auto survivors = world_.below(unsynced_.size() + 1); survivors > 0; --survivors) {
    unsynced_.front().apply(disk_.synced);
    unsynced_.pop_front();
  }
}

Duration SimulatedLog::stalled_for() const {
  BATON_ASSERT(!installing_);
  return syncing_since_ ? elapsed(*syncing_since_, world_.now()) : Duration{};
}

void SimulatedLog::write_lazily(std::function<void(Contents&)> apply, Task done) {
  BATON_ASSERT(!installing_);
  apply(contents_);
  unsynced_.push_back({std::move(apply), std::move(done)});
}

void SimulatedLog::write(std::function<void(Contents&)> apply, Task done) {
  write_lazily(std::move(apply), std::move(done));
  must_sync_ = unsynced_.size();
  start_sync();
}

void SimulatedLog::start_sync() {
  if (syncing_since_ || must_sync_ == 0) return;
  syncing_since_ = world_.now();
  const Duration slowness = world_.now() < disk_.slow_until ? 150ms : 0ms;
  process_.at(std::max(disk_.stalled_until, world_.within(world_.chance(5) ? 40ms : 2ms) + slowness),
              [this, count = must_sync_] { finish_sync(count); });
}

void SimulatedLog::finish_sync(std::size_t count) {
  const Marks before = disk_.synced.state.marks;
  const LogIndex last = disk_.synced.state.last;
  for (must_sync_ -= count; count > 0; --count, unsynced_.pop_front()) {
    unsynced_.front().apply(disk_.synced);
    if (unsynced_.front().done) process_.post(std::move(unsynced_.front().done));
  }
  if (const Marks& marks = disk_.synced.state.marks; marks != before) {
    world_.trace("{} synced held {} pending {}", disk_.name, describe(marks.held), describe(marks.pending));
    world_.on_delicate_moment();
  }
  syncing_since_.reset();
  start_sync();
  if (const Task on_synced = on_synced_; on_synced && disk_.synced.state.last > last) on_synced();
}

void SimulatedLog::append(EntryPtr entry) {
  write([copy = copy_of(*entry)](Contents& contents) { contents.append(copy); });
}

void SimulatedLog::commit(LogIndex index) {
  BATON_ASSERT(index > state().committed && index <= state().last);
  LogIndex trimmed = index - std::min(number(index), disk_.retained_entries);
  if (!pins_->empty()) trimmed = std::min(trimmed, *pins_->begin());
  write_lazily([index, trimmed](Contents& contents) {
    contents.commit(index);
    contents.state.trimmed = std::max(contents.state.trimmed, trimmed);
  });
}

void SimulatedLog::require(Position needs, std::optional<LogIndex> whole_at) {
  write_lazily([needs, whole_at](Contents& contents) { contents.state.require(needs, whole_at); });
}

void SimulatedLog::store(Marks marks, Task done) {
  write([marks](Contents& contents) { contents.state.marks = marks; }, std::move(done));
}

void SimulatedLog::store_and_append(Marks marks, EntryPtr entry, Task done) {
  write(
      [marks, copy = copy_of(*entry)](Contents& contents) {
        contents.state.marks = marks;
        contents.append(copy);
      },
      std::move(done));
}

void SimulatedLog::follow(JournalId journal_id, LogIndex prefix, Task done) {
  BATON_ASSERT(prefix >= state().committed);
  if (prefix < state().last)
    world_.trace("{} cuts {} to {}", disk_.name, number(state().last), number(prefix));
  write(
      [journal_id, prefix](Contents& contents) {
        contents.state.journal_id = journal_id;
        contents.state.marks.in_group = true;
        contents.cut_after(prefix);
      },
      std::move(done));
}

void SimulatedLog::read(LogIndex after, LogIndex up_to, std::size_t /*max_bytes*/,
                        std::function<void(LogRead)> done) {
  BATON_ASSERT(after < up_to && up_to <= synced());
  LogRead read;
  const std::uint64_t end =
      after < state().trimmed ? 0 : std::min(number(up_to), number(after) + 1 + world_.below(60));
  for (std::uint64_t i = number(after); i < end; ++i) {
    const Entry& stored = contents_.entry(LogIndex{i + 1});
    Entry entry{stored.time, stored.opens, {}};
    stored.changes.for_each([&](Change change) {
      if (change.operation == Operation::kInsert && !contents_.get(Table::kMessages, change.key)) {
        change = {Operation::kInsertWithoutValue, change.key, {}};
      }
      read.omitted |= change.operation == Operation::kInsertWithoutValue;
      entry.changes.add(change);
    });
    read.entries.push_back(std::make_shared<const Entry>(std::move(entry)));
  }
  process_.at(world_.within(20ms), [done, read] { done(read); });
}

Handle SimulatedLog::pin(LogIndex index) {
  return {pins_.get(), [pins = pins_, pin = pins_->insert(index)](void*) { pins->erase(pin); }};
}

void SimulatedLog::checkpoint(std::function<void(std::unique_ptr<Checkpoint>)> done) {
  snapshots_.push_back(contents_);
  process_.at(world_.within(50ms), [this, done, snapshot = snapshots_.size() - 1] {
    done(std::make_unique<SimulatedCheckpoint>(world_, process_, snapshot));
  });
}

void SimulatedLog::stage(std::uint64_t offset, std::string bytes, Done done) {
  BATON_ASSERT(offset == 0 || offset == staged_.size());
  staged_.resize(offset);
  staged_ += bytes;
  process_.at(world_.now() + 1ms, [done] { done(""); });
}

void SimulatedLog::install(Done done) {
  write([](Contents&) {},
        [this, done] {
          process_.at(world_.within(100ms), [this, done] {
            Marks marks = state().marks;
            marks.in_group = true;
            contents_ = snapshots_.at(std::stoul(staged_));
            contents_.state.marks = marks;
            disk_.synced = contents_;
            installing_ = false;
            world_.trace("{} installed a checkpoint up to {}", disk_.name, number(state().last));
            world_.on_delicate_moment();
            done("");
          });
        });
  installing_ = true;
}

void SimulatedLog::read_tables(std::function<Task()> read) {
  const auto in_a_while = [this] { return world_.within(world_.chance(5) ? 30'000us : 300us); };
  last_read_ = std::max(last_read_, in_a_while());
  process_.at(last_read_, [this, in_a_while, read = std::move(read)] {
    last_answer_ = std::max(last_answer_, in_a_while());
    process_.at(last_answer_, read());
  });
}

void SimulatedLog::scan(Scan scan, std::function<void(Rows)> done) {
  read_tables([this, scan = std::move(scan), done = std::move(done)]() -> Task {
    return [done, rows = contents_.scan(scan)]() mutable { done(std::move(rows)); };
  });
}

void SimulatedLog::get(Table table, std::vector<std::string> keys, std::function<void(Values)> done) {
  read_tables([this, table, keys = std::move(keys), done = std::move(done)]() -> Task {
    Values values;
    for (const std::string& key : keys) values.emplace_back(contents_.get(table, key));
    return [done, values = std::move(values)]() mutable { done(std::move(values)); };
  });
}

DiskSpace SimulatedLog::disk_space() const {
  const std::int64_t spare = world_.now() < disk_.full_until ? 0 : 100 * kGiB;
  return {.capacity_bytes = 200 * kGiB, .room = DiskRoom{.spare_bytes = spare, .reserve_bytes = 96 * kMiB}};
}

}  // namespace baton::sim
