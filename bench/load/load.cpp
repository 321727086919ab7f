#include "bench/load/load.h"

#include <csignal>
#include <deque>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "bench/load/meter.h"
#include "client/connection.h"
#include "client/message.h"
#include "net/event_loop.h"
#include "net/tls.h"

namespace baton::bench {
namespace {

struct Producer {
  std::uint32_t index = 0;
  client::Connection* connection = nullptr;
  client::Sender* sender = nullptr;
  std::unordered_map<std::uint64_t, Instant> unaccepted;  // When each was first due.
  std::set<std::uint64_t> to_resend;
  bool held_back = false;

  std::optional<client::Transaction> transaction;  // Declared, and open for sends.
  std::vector<std::uint64_t> enlisted;
  bool declaring = false;
  bool committing = false;
};

class Load {
 public:
  explicit Load(const Workload& workload)
      : work_(workload),
        ledger_(static_cast<std::uint32_t>(work_.run), std::max<std::size_t>(work_.senders, 1), work_.sizes,
                work_.topic ? work_.receivers : 1),
        options_{
            .urls = client::parse_urls(work_.urls), .retry_delay = 5ms, .idle_timeout = work_.idle_timeout} {
    for (const auto size : work_.sizes)
      encoded_.push_back(client::Message{.body = std::string(size, ' '), .text = false}.encode());
    for (const auto& url : options_.urls)
      if (url.tls)
        options_.tls = std::make_shared<net::TlsContext>(net::TlsContext::Side::kClient,
                                                         net::TlsFiles{.ca = work_.ca_file});
    options_.on_failed = [this](const std::string& cause) { failure_ = cause; };
    options_.on_disconnected = [this](const std::string& cause) {
      ++result_.reconnects;
      last_trouble_ = cause;
    };
    // Without senders, the messages are those that an earlier run left.
    for (std::uint64_t i = 0; work_.senders == 0 && i < work_.count; ++i) ledger_.accept(0, ledger_.add(0));
    for (std::uint32_t i = 0; i < work_.senders; ++i) add_producer(i);
    for (std::size_t i = 0; i < work_.receivers; ++i) add_consumer(i);
  }

  Measurement run(const std::function<void()>& on_measuring) {
    const auto signals = loop_.on_signals({SIGINT, SIGTERM}, [this](int) { interrupted_ = true; });
    require([&] { return links_open_ >= work_.senders + work_.receivers; });
    sending_ = true;
    started_ = loop_.now();
    if (work_.rate > 0) pace();
    for (auto& producer : producers_) feed(producer);
    if (work_.count == 0) wait([&] { return interrupted_; }, work_.warmup);

    on_measuring();
    const auto start = loop_.now();
    const auto before = work_.count == 0 ? counts() : Ledger::Counts{};
    meter_.emplace(start);
    if (work_.count == 0) wait([&] { return interrupted_; }, work_.duration);
    if (work_.count > 0)
      require([&] { return interrupted_ || (counts().accepted == work_.count && all_arrived()); });
    result_.seconds = seconds_between(start, loop_.now());
    auto moved = counts().accepted - before.accepted;
    if (work_.receivers > 0) moved = std::min(moved, counts().received - before.received);
    result_.rate = static_cast<double>(moved) / result_.seconds;

    finish();
    result_.min_ms = meter_->shortest_latency_ms();
    result_.p50_ms = meter_->latency_ms(0.5);
    result_.p99_ms = meter_->latency_ms(0.99);
    result_.p999_ms = meter_->latency_ms(0.999);
    result_.max_ms = meter_->latency_ms(1);
    result_.longest_gap_ms = meter_->longest_gap_ms();
    result_.per_second = meter_->per_second();
    result_.counts = counts();
    if (work_.receivers == 0) result_.counts.missing = 0;
    return result_;
  }

 private:
  [[nodiscard]] const Ledger::Counts& counts() const { return ledger_.counts(); }
  [[nodiscard]] bool all_arrived() const { return work_.receivers == 0 || counts().missing == 0; }

  bool wait(const std::function<bool()>& done, Duration limit) {
    const bool in_time = loop_.run_until([&] { return failure_ || done(); }, limit);
    if (failure_) throw Error("{}", *failure_);
    return in_time;
  }

  // Runs until `done` returns true. False after `patience` without progress.
  bool persist(const std::function<bool()>& done) {
    const auto progress = [&] { return counts().accepted + counts().received + links_open_; };
    for (auto before = progress(); !wait(done, work_.patience); before = progress())
      if (progress() == before) return false;
    return true;
  }

  void require(const std::function<bool()>& done) {
    if (persist(done)) return;
    const auto& first = *connections_.front();
    throw Error("no progress for {}, with {} accepted and {} received: {}", format_duration(work_.patience),
                counts().accepted, counts().received,
                first.connected() != nullptr ? last_trouble_ : first.last_failures());
  }

  // Waits until every message sent is accepted, so that a gap in acknowledgements that is still open counts
  // in full.
  void finish() {
    sending_ = false;
    for (auto& producer : producers_) feed(producer);
    require([&] { return work_.senders == 0 || counts().accepted == made_; });
    persist([&] { return all_arrived(); });
    for (const auto& connection : connections_) connection->close([this](bool) { ++closed_; });
    wait([&] { return closed_ == connections_.size(); }, work_.patience);
  }

  client::Connection& connect(const std::string& container_id = "") {
    auto options = options_;
    options.container_id = container_id;
    return *connections_.emplace_back(std::make_unique<client::Connection>(loop_, std::move(options)));
  }

  [[nodiscard]] std::string address_of(std::size_t index) const {
    return work_.queues == 1 ? work_.address : fmt::format("{}-{}", work_.address, index % work_.queues);
  }

  auto on_refused() {
    return [this](const std::string& cause) { failure_ = "the broker closed a link: " + cause; };
  }

  void add_producer(std::uint32_t index) {
    auto& producer = producers_.emplace_back(Producer{index, &connect()});
    producer.sender = &producer.connection->open_sender({
        .address = address_of(index),
        .topic = work_.topic,
        .window = work_.window,
        .on_ready =
            [this, &producer, first = true]() mutable {
              if (std::exchange(first, false)) ++links_open_;
              feed(producer);
            },
        .on_outcome =
            [this, &producer](std::uint64_t number, const client::Result& result) {
              if (work_.transaction == 0) conclude(producer, number, result);
            },
        .on_refused = on_refused(),
    });
  }

  void add_consumer(std::size_t index) {
    const bool has_queue = !work_.subscriber_queues.empty();
    // Every run uses the same names, so it leaves no subscription behind that the next would fill in vain.
    const auto subscription = work_.topic && !has_queue ? fmt::format("load-{}", index) : "";
    auto& connection =
        work_.share_connections && index < work_.senders ? *connections_[index] : connect(subscription);
    receivers_.push_back(&connection.open_receiver({
        .address = has_queue ? fmt::format("{}-{}", work_.subscriber_queues, index) : address_of(index),
        .subscription = subscription,
        .prefetch = work_.prefetch,
        .on_attached =
            [this, first = true]() mutable {
              if (std::exchange(first, false)) ++links_open_;
            },
        .on_message = [this, index](client::DeliveryId id,
                                    std::string_view encoded) { consume(index, id, encoded); },
        .on_refused = on_refused(),
    }));
  }

  void consume(std::size_t index, client::DeliveryId id, std::string_view encoded) {
    ledger_.receive(index, encoded);
    receivers_[index]->settle(id, client::Disposition::kAccept);
    if (held_back_.empty() || counts().missing > work_.lead * 3 / 4) return;
    for (auto* producer : std::exchange(held_back_, {})) {
      producer->held_back = false;
      feed(*producer);
    }
  }

  // Latency counts from when a message is due, so that a stall is charged to every message that it delays.
  void pace() {
    const auto now = loop_.now();
    const auto due =
        static_cast<std::uint64_t>(seconds_between(started_, now) * static_cast<double>(work_.rate));
    while (made_ + due_.size() < due) due_.push_back(now);
    for (auto& producer : producers_) feed(producer);
    pacer_ = loop_.after(1ms, [this] { pace(); });
  }

  std::optional<std::uint64_t> next_message(Producer& producer) {
    if (!producer.to_resend.empty()) {
      ++result_.resent;
      return producer.to_resend.extract(producer.to_resend.begin()).value();
    }
    if (!more_to_make() || (work_.rate > 0 && due_.empty())) return std::nullopt;
    if (work_.receivers > 0 && work_.lead > 0 && counts().missing >= work_.lead) {
      if (!std::exchange(producer.held_back, true)) held_back_.push_back(&producer);
      return std::nullopt;
    }
    ++made_;
    const auto number = ledger_.add(producer.index);
    producer.unaccepted[number] = work_.rate > 0 ? due_.front() : loop_.now();
    if (work_.rate > 0) due_.pop_front();
    return number;
  }

  [[nodiscard]] bool more_to_make() const { return sending_ && (work_.count == 0 || made_ < work_.count); }

  std::optional<std::uint64_t> send_one(Producer& producer) {
    const auto number = producer.sender->ready() ? next_message(producer) : std::nullopt;
    if (!number) return std::nullopt;
    auto& encoded = encoded_[ledger_.size_index(*number)];
    ledger_.write_body(producer.index, *number, encoded);
    producer.sender->send(encoded, *number, producer.transaction ? &*producer.transaction : nullptr);
    return number;
  }

  void feed(Producer& producer) {
    if (work_.transaction > 0) return feed_transaction(producer);
    while (send_one(producer)) {
    }
  }

  // As Qpid JMS does, it commits without waiting for the sends, and declares the next one meanwhile.
  void feed_transaction(Producer& producer) {
    if (!producer.transaction) return declare(producer);
    if (producer.committing) return;
    while (producer.enlisted.size() < work_.transaction) {
      const auto number = send_one(producer);
      if (!number) break;
      producer.enlisted.push_back(*number);
    }
    if (producer.enlisted.empty() || (producer.enlisted.size() < work_.transaction && more_to_make())) return;
    producer.committing = true;
    producer.connection->commit(*std::exchange(producer.transaction, std::nullopt),
                                [this, &producer](const auto& result) {
                                  for (const auto number : std::exchange(producer.enlisted, {}))
                                    conclude(producer, number, result);
                                  producer.committing = false;
                                  feed(producer);
                                });
    declare(producer);
  }

  void declare(Producer& producer) {
    if (!producer.sender->ready() || std::exchange(producer.declaring, true)) return;
    producer.connection->declare([this, &producer](const client::Result& result, const auto& transaction) {
      producer.declaring = false;
      if (result.outcome == client::Outcome::kRejected) failure_ = "no transaction: " + result.cause;
      if (result.accepted()) producer.transaction = transaction;
    });
  }

  void conclude(Producer& producer, std::uint64_t number, const client::Result& result) {
    if (!result.accepted()) {
      last_trouble_ = result.cause;
      producer.to_resend.insert(number);
      return;
    }
    ledger_.accept(producer.index, number);
    const auto due = producer.unaccepted.extract(number).mapped();
    if (meter_) meter_->acknowledged(due, loop_.now());
  }

  const Workload& work_;
  net::EventLoop loop_;
  Ledger ledger_;
  std::vector<std::string> encoded_;  // A message of each size.
  client::ConnectionOptions options_;
  std::vector<std::unique_ptr<client::Connection>> connections_;
  std::deque<Producer> producers_;
  std::vector<client::Receiver*> receivers_;
  std::vector<Producer*> held_back_;
  std::deque<Instant> due_;
  Handle pacer_;
  Instant started_;
  std::optional<Meter> meter_;
  std::optional<std::string> failure_;
  std::string last_trouble_ = "the broker is connected";
  std::uint64_t links_open_ = 0;
  std::uint64_t made_ = 0;
  std::size_t closed_ = 0;
  bool sending_ = false;
  bool interrupted_ = false;
  Measurement result_;
};

}  // namespace

Measurement measure(const Workload& workload, const std::function<void()>& on_measuring) {
  return Load(workload).run(on_measuring);
}

}  // namespace baton::bench
