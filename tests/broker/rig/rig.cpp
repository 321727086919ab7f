#include "tests/broker/rig/rig.h"

#include <algorithm>
#include <utility>

#include "tests/support/wait.h"

namespace baton::test {

LogIndex WatchedStore::append(Changes changes) {
  ++entries;
  if (on_append) on_append(changes);
  changes.for_each([this](const Change&) { ++changes_written; });
  bytes_written += changes.bytes().size();
  return store_.append(std::move(changes));
}

void WatchedStore::scan(Scan scan, std::function<void(Rows)> done) {
  if (scan.table == Table::kMessages) message_scans.push_back(scan);
  ++reads;
  store_.tables().scan(std::move(scan), lifetime_.guard([this, done = std::move(done)](Rows found) {
    rows_read += found.rows.size();
    for (const Row& row : found.rows) bytes_read += row.value.size();
    done(std::move(found));
  }));
}

void WatchedStore::get(Table table, std::vector<std::string> keys, std::function<void(Values)> done) {
  rows_read += keys.size();
  ++reads;
  store_.tables().get(table, std::move(keys), lifetime_.guard([this, done = std::move(done)](Values values) {
    for (const auto& value : values) bytes_read += value ? value->size() : 0;
    done(std::move(values));
  }));
}

DiskSpace WatchedStore::disk_space() const {
  return {.capacity_bytes = 1024 * kGiB,
          .room = DiskRoom{.spare_bytes = spare_bytes, .reserve_bytes = 96 * kMiB}};
}

QueueRig::QueueRig(config::BrokerSettings broker_settings, SelectorCompiler compile, bool require_backup,
                   FeatureLevel level)
    : settings(std::move(broker_settings)), compile_(std::move(compile)) {
  if (!compile_) {
    compile_ = [](const std::string& prefix) -> Filter {
      if (prefix == "(") throw Error("a parenthesis is not closed");
      return [prefix](const Message& message, std::uint32_t) {
        return message.payload.view().starts_with(prefix);
      };
    };
  }
  bool opened = false;
  journal_.emplace(
      loop, JournalOptions{.data_dir = directory_ / "data"},
      Journal::Events{[&opened] { opened = true; },
                      [](const std::string& cause) { throw Error("the journal failed: {}", cause); }});
  wait_for([&opened] { return opened; });
  log_.emplace(loop, journal_->log(),
               LiveLogOptions{.min_copies = require_backup ? 2U : 1U, .opening = Activation{}});
  if (level != kHighestFeatureLevel) {
    Changes header;
    header.put(HeaderRow::kKey, HeaderRow{level}.encode());
    const LogIndex index = log_->append(std::move(header));
    wait_for([&] { return log_->progress().committed == index; });
  }
  start();
}

QueueRig::~QueueRig() = default;

void QueueRig::start() {
  const auto spare_bytes = store_ ? std::optional(store_->spare_bytes) : std::nullopt;
  store_.emplace(*log_);
  if (spare_bytes) store_->spare_bytes = *spare_bytes;
  std::optional<std::string> failure;
  queues_ = std::make_unique<queues::Queues>(
      loop, *store_, settings, compile_, [&failure] { failure = ""; },
      [&failure](const std::string& cause) { failure = cause; });
  wait_for([&failure] { return failure.has_value(); });
  if (!failure->empty()) throw Error("{}", *failure);
}

void QueueRig::restart() {
  queues_->quiesce();
  wait_for([this] { return log_->progress().committed == log_->progress().appended; });
  queues_.reset();
  start();
}

void QueueRig::wait_for(const std::function<bool()>& condition) {
  if (!loop.run_until(condition, kPatience)) throw Error("a wait ran out of patience");
}

void QueueRig::run_until_idle() {
  // Reads are answered in order, so one of our own comes after all of theirs. Work that is posted from one
  // turn to the next may take a few turns to show.
  for (int quiet = 0; quiet < 3;) {
    const auto before = std::pair(store_->reads, store_->entries);
    queues_->when_committed([] {});  // Hurries what lingers.
    bool answered = false;
    log_->tables().get(Table::kState, {"none"}, [&](const Tables::Values&) { answered = true; });
    wait_for([&] { return answered && journal_->log().synced() == log_->progress().appended; });
    quiet = before == std::pair(store_->reads, store_->entries) ? quiet + 1 : 0;
  }
}

void QueueRig::hold_commits() {
  bool committed = false;
  queues_->when_committed([&committed] { committed = true; });
  wait_for([&committed] { return committed; });
  log_->set_ceiling(log_->progress().appended, 1);
}

void QueueRig::send(Message message, const std::string& sender) {
  bool prepared = false;
  if (!queues_->publishing().prepare(message, [&prepared] { prepared = true; }))
    wait_for([&prepared] { return prepared; });
  bool accepted = false;
  queues_->publishing().publish(std::move(message), sender, [&accepted] { accepted = true; });
  wait_for([&accepted] { return accepted; });
}

void QueueRig::send(const std::string& address, const Texts& payloads, AddressKind kind) {
  std::size_t accepted = 0;
  for (const std::string& payload : payloads)
    queues_->publishing().publish({.payload = payload, .address = address, .kind = kind}, {},
                                  [&accepted] { ++accepted; });
  wait_for([&] { return accepted == payloads.size(); });
}

std::optional<Why> QueueRig::commit(queues::Transaction transaction) {
  std::optional<Why> why;
  count([&](const auto& done) {
    queues_->publishing().commit(std::move(transaction), [&why, done](const Refused* refused) {
      if (refused != nullptr) why = refused->why();
      done(0);
    });
  });
  return why;
}

void QueueRig::create(const std::string& name, const queues::PolicyChange& policy, AddressKind kind) {
  count(
      [&](const auto& done) { queues_->administration().create(name, kind, {policy}, [done] { done(0); }); });
}

std::uint64_t QueueRig::count(const std::function<void(queues::Administration::Count)>& operation) {
  std::optional<std::uint64_t> result;
  operation([&result](std::uint64_t messages) { result = messages; });
  wait_for([&result] { return result.has_value(); });
  return *result;
}

Texts QueueRig::drain(const std::string& address) {
  Taker taker(*this, {.address = address});
  Texts payloads = taker.take();
  taker.settle_all(queues::Outcome::kAccepted);
  return payloads;
}

std::vector<Row> QueueRig::rows(Table table, const std::string& from, const std::string& to) {
  run_until_idle();
  std::optional<Rows> found;
  log_->tables().scan({table, from, to, 1'000'000, kGiB}, [&found](Rows all) { found = std::move(all); });
  wait_for([&found] { return found.has_value(); });
  return std::move(found->rows);
}

Taker::Taker(QueueRig& rig, const queues::ConsumeRequest& request)
    : feed(rig->consuming().consume(request, *this)), rig_(rig) {}

void Taker::add_credit(std::uint64_t credit) {
  credit_ += credit;
  feed->wake();
}

Texts Taker::take(std::uint64_t most) {
  const auto before = static_cast<std::ptrdiff_t>(held.size());
  credit_ = most;
  drained_ = false;
  feed->drain();
  rig_.wait_for([this] { return drained_ || credit_ == 0; });
  credit_ = 0;
  const Texts all = payloads();
  return {all.begin() + before, all.end()};
}

void Taker::deliver(queues::Delivery delivery) {
  --credit_;
  if (on_delivery) on_delivery(delivery);
  held.push_back(std::move(delivery));
}

void Taker::settle(std::size_t index, queues::Outcome outcome) {
  rig_->consuming().settle(held.at(index).receipt, outcome);
  held.erase(held.begin() + static_cast<std::ptrdiff_t>(index));
}

void Taker::settle_all(queues::Outcome outcome) {
  for (const auto& delivery : std::exchange(held, {})) rig_->consuming().settle(delivery.receipt, outcome);
}

Texts Taker::payloads() const {
  Texts texts;
  for (const auto& delivery : held) texts.emplace_back(delivery.message->payload);
  return texts;
}

Texts numbered(int count, std::size_t size, const std::string& prefix) {
  Texts texts;
  for (int i = 0; i < count; ++i) {
    std::string& text = texts.emplace_back(prefix + std::to_string(i));
    text.resize(std::max(size, text.size()), '.');
  }
  return texts;
}

std::optional<Refused::Why> refusal_of(const std::function<void()>& request) {
  try {
    request();
  } catch (const Refused& refused) {
    return refused.why();
  }
  return std::nullopt;
}

}  // namespace baton::test
