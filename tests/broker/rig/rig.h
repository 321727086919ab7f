#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/queues/queues.h"
#include "journal/header_row.h"
#include "journal/journal.h"
#include "net/event_loop.h"
#include "replication/live_log.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

using queues::Outcome;
using Why = Refused::Why;
using Texts = std::vector<std::string>;

// The store, noting what the queues ask of it.
class WatchedStore final : public Store, private Tables {
 public:
  explicit WatchedStore(Store& store) : store_(store) {}

  LogIndex append(Changes changes) override;
  [[nodiscard]] const Progress& progress() const override { return store_.progress(); }
  void observe(Task on_progress) override { store_.observe(std::move(on_progress)); }
  Tables& tables() override { return *this; }
  [[nodiscard]] JournalId journal_id() const override { return store_.journal_id(); }

  std::function<void(const Changes&)> on_append;
  std::uint64_t entries = 0;
  std::uint64_t changes_written = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t reads = 0;
  std::uint64_t rows_read = 0;
  std::uint64_t bytes_read = 0;
  std::vector<Scan> message_scans;
  std::int64_t spare_bytes = 1000 * kGiB;  // Stands in for the disk's.

 private:
  void scan(Scan scan, std::function<void(Rows)> done) override;
  void get(Table table, std::vector<std::string> keys, std::function<void(Values)> done) override;
  [[nodiscard]] DiskSpace disk_space() const override;

  Store& store_;
  Lifetime lifetime_;
};

// The queues on a real journal. Every wait throws if it runs out of patience.
class QueueRig {
 public:
  // Unless `compile` is given, a selector picks the payloads that start with it.
  explicit QueueRig(config::BrokerSettings broker_settings = {}, SelectorCompiler compile = nullptr,
                    bool require_backup = false, FeatureLevel level = kHighestFeatureLevel);
  ~QueueRig();

  queues::Queues& queues() { return *queues_; }
  queues::Queues* operator->() { return queues_.get(); }
  LiveLog& log() { return *log_; }
  WatchedStore& store() { return *store_; }

  void wait_for(const std::function<bool()>& condition);
  // Runs the loop until the queues have nothing left to do, be it waiting for a commit that is held back.
  void run_until_idle();
  // Commits nothing more until log().go_alone().
  void hold_commits();
  // As a takeover does: the queues know only what is in the journal. Consumers must be gone.
  void restart();

  void send(Message message, const std::string& sender = {});
  void send(const std::string& address, const Texts& payloads, AddressKind kind = {});
  // Waits for the outcome, and returns why it was refused, if it was.
  std::optional<Why> commit(queues::Transaction transaction);
  void create(const std::string& name, const queues::PolicyChange& policy = {}, AddressKind kind = {});
  // Starts an operation that reports a count, and waits for that.
  std::uint64_t count(const std::function<void(queues::Administration::Count)>& operation);
  // Takes and accepts all that the queue has.
  Texts drain(const std::string& address);
  queues::QueueStatus status(const std::string& name) { return queues_->find(name).value(); }
  std::vector<Row> rows(Table table, const std::string& from = {}, const std::string& to = {});

  config::BrokerSettings settings;
  net::EventLoop loop;

 private:
  void start();

  TempDir directory_;
  SelectorCompiler compile_;
  std::optional<Journal> journal_;
  std::optional<LiveLog> log_;
  std::optional<WatchedStore> store_;
  std::unique_ptr<queues::Queues> queues_;
};

// A consumer that keeps what it is given.
class Taker final : public queues::Consumer {
 public:
  Taker(QueueRig& rig, const queues::ConsumeRequest& request);
  // Leaves `feed` to the caller.
  explicit Taker(QueueRig& rig) : rig_(rig) {}

  void add_credit(std::uint64_t credit);
  // Waits until it has `most` more messages or the queue has no more for it, and returns their payloads.
  Texts take(std::uint64_t most = 1'000'000);
  void settle(std::size_t index, queues::Outcome outcome);
  void settle_all(queues::Outcome outcome);
  [[nodiscard]] Texts payloads() const;

  std::vector<queues::Delivery> held;
  bool queue_deleted = false;
  std::function<void(const queues::Delivery&)> on_delivery;
  std::unique_ptr<queues::Feed> feed;

 private:
  bool ready() override { return credit_ > 0; }
  void deliver(queues::Delivery delivery) override;
  void on_drained() override { drained_ = true; }
  void on_queue_deleted() override { queue_deleted = true; }

  QueueRig& rig_;
  std::uint64_t credit_ = 0;
  bool drained_ = false;
};

// "m0", "m1", ..., each padded to `size` bytes.
Texts numbered(int count, std::size_t size = 0, const std::string& prefix = "m");
// Why the request is refused. Empty if it is not.
std::optional<Refused::Why> refusal_of(const std::function<void()>& request);

}  // namespace baton::test
