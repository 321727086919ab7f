#include "tests/fuzz/rig.h"

#include "base/assert.h"
#include "broker/message/payload.h"

namespace baton::fuzz {

Rig::Rig() {
  // Low, so that short inputs reach them.
  settings_.queues.duplicate_window = 3;
  settings_.queues.cache_size = 2 * kKiB;
  settings_.queues.policy.max_deliveries = 2;
  settings_.limits.max_message_size = settings_.limits.max_transaction_size = 4 * kKiB;
  settings_.limits.max_sessions = 2;
  settings_.limits.max_links = settings_.limits.max_unsettled = 6;
  settings_.limits.max_queues = 10;
  restart();
}

Rig::~Rig() {
  queues_.reset();
  process_->end();
}

void Rig::run_for(Duration duration) {
  constexpr int kMostEvents = 100'000;
  const Instant end = world_.now() + duration;
  world_.at(end, [] {});
  for (int events = 0; world_.step(end); ++events) BATON_ASSERT(events < kMostEvents);
}

void Rig::restart() {
  if (queues_) queues_->quiesce();
  queues_.reset();
  run_for(0ms);
  bool loaded = false;
  queues_.emplace(
      loop(), store(), settings_, compile_selector, [&loaded] { loaded = true; },
      [](const std::string& cause) { BATON_ASSERT(false, "{}", cause); });
  run_for(0ms);
  BATON_ASSERT(loaded);
}

LogIndex Rig::append(Changes changes) {
  const LogIndex index = progress_.appended = progress_.appended + 1;
  loop().post([this, index, changes = std::move(changes)] {
    changes.for_each([this](const Change& change) { apply(change); });
    applied_ = index;
    commit();
  });
  return index;
}

void Rig::hold_commits(bool hold) {
  holding_commits_ = hold;
  loop().post([this] { commit(); });
}

void Rig::commit() {
  if (holding_commits_ || progress_.committed == applied_) return;
  progress_.committed = progress_.confirmed = applied_;
  on_progress_();
}

void Rig::apply(const Change& change) {
  const Operation operation = change.operation;
  auto& rows = tables_[operation >= Operation::kInsert ? Table::kMessages : Table::kState];
  const std::string key(change.key);
  if (operation == Operation::kPut || operation == Operation::kInsert) {
    const bool added = rows.insert_or_assign(key, change.value).second;
    BATON_ASSERT(added || operation == Operation::kPut);
  } else if (operation == Operation::kErase || operation == Operation::kRemove) {
    rows.erase(key);
  } else if (change.key < change.value) {
    rows.erase(rows.lower_bound(key), rows.lower_bound(change.value));
  }
}

void Rig::scan(Scan scan, std::function<void(Rows)> done) {
  loop().post([this, scan = std::move(scan), done = std::move(done)] {
    const auto& rows = tables_[scan.table];
    Rows found;
    std::size_t bytes = 0;
    for (auto row = rows.lower_bound(scan.from);
         row != rows.end() && (scan.to.empty() || row->first < scan.to) && !found.more; ++row) {
      found.rows.push_back({row->first, row->second});
      bytes += row->first.size() + row->second.size();
      found.more = found.rows.size() >= scan.max_rows || bytes >= scan.max_bytes;
    }
    done(std::move(found));
  });
}

void Rig::get(Table table, std::vector<std::string> keys, std::function<void(Values)> done) {
  loop().post([this, table, keys = std::move(keys), done = std::move(done)] {
    Values values;
    for (const std::string& key : keys) {
      const auto row = tables_[table].find(key);
      values.push_back(row == tables_[table].end() ? std::nullopt : std::optional(row->second));
    }
    done(std::move(values));
  });
}

}  // namespace baton::fuzz
