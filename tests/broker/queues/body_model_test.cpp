#include <gtest/gtest.h>

#include <array>
#include <list>
#include <map>
#include <random>

#include "broker/queues/prepared_row.h"
#include "broker/queues/stored.h"
#include "journal/header_row.h"
#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

// Sends small, large and streamed messages to a topic, and at random schedules, delays, expires, rejects,
// moves, retries, purges and deletes them, with takeovers, a full disk and an upgrade in between. At each
// takeover, the journal must have every message that is still due to somebody, exact reference counts, and no
// part that is neither a body's nor listed as loose.
class BodyModel {
 public:
  explicit BodyModel(FeatureLevel level)
      : rig_({.queues = {.cache_size = 256 * kKiB}}, nullptr, false, level) {
    for (std::size_t queue = 0; queue < kQueues.size(); ++queue) create(queue);
    rig_->backlogs().set_backlog("far", {.addresses = {"t"}});
  }

  void run(std::uint32_t seed) {
    std::mt19937 random(seed);
    for (int steps = 0; steps < 120; ++steps) {
      const auto step = static_cast<std::uint32_t>(random());
      apply(step % 16, step / 16 % kQueues.size(), step / 64);
    }
    take_over(false);
    finish();
  }

  int streamed_deliveries = 0;

 private:
  static constexpr std::array kQueues{"t::prompt", "t::delayed", "DLQ", "ExpiryQueue"};
  static constexpr std::uint64_t kParts = 3;
  static constexpr std::int64_t kEmptyDisk = 1000 * kGiB;
  static constexpr std::int64_t kFullDisk = -80 * static_cast<std::int64_t>(kMiB);

  static std::string payload_for(int id) {
    return std::to_string(id) +
           std::string(id % 3 == 0 ? 40 * kKiB : id % 3 * 3000, static_cast<char>('a' + id % 26));
  }

  static std::string part_for(int id, std::uint64_t index) { return fmt::format("part {} of {}", index, id); }

  // The parts of a delivery, which are read only when the model lets it.
  struct Reading {
    int id = 0;
    std::uint64_t next = 0;
    std::unique_ptr<queues::PartReader> reader;
  };

  void create(std::size_t queue) {
    rig_.create(kQueues.at(queue), {.max_deliveries = 2, .redelivery_delay = queue == 1 ? 3ms : 0ms},
                queue < 2 ? AddressKind::kTopic : AddressKind::kQueue);
  }

  void apply(std::uint32_t kind, std::size_t queue, std::uint32_t dice) {
    if (kind < 4) {
      kind == 0 && rig_->feature_level() >= FeatureLevel::k2 ? stream(dice) : send(queue, dice);
    } else if (kind < 6) {
      taker(queue).add_credit(1 + dice % 20);
    } else if (kind < 9) {
      settle(queue, dice);
    } else if (kind < 11) {
      read_next_parts();
      int turns = static_cast<int>(dice % 20);
      rig_.loop.run_until([&turns] { return turns-- <= 0; }, 5ms);
    } else if (kind < 13) {
      move_or_retry(queue, dice);
    } else if (kind == 13) {
      purge_or_delete(queue, dice);
    } else if (kind == 14) {
      rig_.store().spare_bytes = dice % 2 == 0 ? kFullDisk : kEmptyDisk;
    } else {
      take_over(dice % 2 == 0);
    }
  }

  void send(std::size_t queue, std::uint32_t dice) {
    if (rig_.store().spare_bytes == kFullDisk) return;
    for (std::uint32_t i = 0; i <= dice % 6; ++i) {
      Message message{.payload = payload_for(++last_id_), .address = queue == 0 ? kQueues[0] : "t"};
      set_times(message, (dice / 6 + i) % 6);
      rig_->publishing().publish(std::move(message), {}, [] {});
      copies_ += queue == 0 ? 1 : 2;
    }
  }

  static void set_times(Message& message, std::uint32_t variant) {
    if (variant == 0) message.due_at = wall_now() + 3ms;
    if (variant == 1) message.due_at = wall_now() + 1h;
    if (variant == 2) message.expires_at = wall_now() + 2ms;
  }

  void stream(std::uint32_t dice) {
    if (rig_.store().spare_bytes == kFullDisk) return;
    const int id = --last_streamed_id_;
    // No gateway takes a streamed message, so the backlog has to pass it over.
    rig_->backlogs().filter_backlog("far", [](const Message& message, auto) { return !message.parts; });
    Parts parts = rig_->publishing().begin_parts("");
    while (parts.count < kParts) rig_->publishing().add_part(parts, part_for(id, parts.count));
    Message message{.payload = std::to_string(id), .address = "t"};
    message.parts = std::make_shared<Parts>(std::move(parts));
    set_times(message, dice / 8 % 6);
    if (dice % 8 == 0) return;  // Its sender gives up.
    if (dice % 8 == 1) return unfinished_.push_back(std::move(message));
    if (dice % 8 == 2) return send_in_xa(std::move(message), dice / 48);
    rig_->publishing().publish(std::move(message), {}, [] {});
    copies_ += 2;
  }

  void send_in_xa(Message message, std::uint32_t dice) {
    rig_.count([&](auto done) {
      rig_->preparing().prepare({"x"}, {.messages = {std::move(message)}}, [done](const Refused* refused) {
        EXPECT_EQ(refused, nullptr);
        done(0);
      });
    });
    if (dice % 2 == 0) take_over(false);
    const bool commits = dice % 3 != 0;
    rig_.count([&](auto done) {
      rig_->preparing().decide(
          "x", commits ? queues::PreparedState::kCommitted : queues::PreparedState::kRolledBack,
          queues::Preparing::Decider::kManager, [done] { done(0); });
    });
    copies_ += commits ? 2 : 0;
  }

  void read_next_parts() {
    std::erase_if(readings_, [](Reading& reading) {
      if (const Buffer part = reading.reader->take(); !part.empty()) {
        EXPECT_EQ(part.view(), part_for(reading.id, reading.next++));
      }
      return reading.next == kParts;
    });
  }

  void finish_readings() {
    rig_.wait_for([this] {
      read_next_parts();
      return readings_.empty();
    });
  }

  Taker& taker(std::size_t queue) {
    auto& taker = takers_.at(queue);
    if (!taker)
      taker.emplace(rig_, queues::ConsumeRequest{.address = kQueues.at(queue)}).on_delivery =
          [this](const queues::Delivery& delivery) { on_delivery(delivery); };
    return *taker;
  }

  void on_delivery(const queues::Delivery& delivery) {
    const Message& message = *delivery.message;
    const int id = std::stoi(std::string(message.payload));
    ASSERT_EQ(message.parts != nullptr, id < 0);
    if (!message.parts) return expect_whole(delivery);
    ++streamed_deliveries;
    readings_.push_back(
        {id, 0, rig_->consuming().read_parts(*message.parts, [](bool found) { EXPECT_TRUE(found); })});
  }

  static void expect_whole(const queues::Delivery& delivery) {
    const std::string payload(delivery.message->payload);
    EXPECT_TRUE(!payload.empty() && payload == payload_for(std::stoi(payload))) << payload.substr(0, 20);
  }

  void settle(std::size_t queue, std::uint32_t dice) {
    // The dead-letter queue would drop a rejected message, so only the subscriptions get all outcomes.
    constexpr std::array kOutcomes{Outcome::kAccepted, Outcome::kReleased, Outcome::kFailed,
                                   Outcome::kRejected};
    for (std::uint32_t i = 0; i < dice % 12 && !taker(queue).held.empty(); ++i) {
      const Outcome outcome = kOutcomes.at((dice / 12 + i) % (queue < 2 ? 4 : 2));
      if (outcome == Outcome::kAccepted) --copies_;
      taker(queue).settle(0, outcome);
    }
  }

  // Nothing waits for these, so a takeover, a purge or a deletion may come halfway.
  void move_or_retry(std::size_t queue, std::uint32_t dice) {
    if (queue >= 2 && dice % 2 == 0) return rig_->administration().retry(kQueues.at(queue), {}, [](auto) {});
    rig_->administration().move(kQueues.at(queue), kQueues.at(2 + (queue + 1) % 2), {}, [](auto) {});
  }

  void purge_or_delete(std::size_t queue, std::uint32_t dice) {
    const std::string name = kQueues.at(queue);
    if (queue >= 2 || dice % 2 == 0) {
      copies_ -= rig_.count([&](auto done) { rig_->administration().purge(name, {}, done); });
      return;
    }
    copies_ -= rig_.count([&](auto done) { rig_->administration().remove(name, done); });
    takers_.at(queue).reset();
    create(queue);
  }

  // Since the last takeover. A message that is moved to the expiry queue before it expires is dropped there.
  std::uint64_t dropped() { return rig_.status("ExpiryQueue").counters.expired; }

  void take_over(bool upgrade) {
    for (auto& taker : takers_) taker.reset();
    copies_ -= dropped();
    rig_->quiesce();
    rig_.wait_for([this] { return rig_.log().progress().committed == rig_.log().progress().appended; });
    expect_exact_reference_counts();
    expect_every_part_listed();
    readings_.clear();
    unfinished_.clear();
    if (upgrade) raise_level();
    rig_.restart();
    std::uint64_t depth = 0;
    for (const char* name : kQueues) depth += rig_.status(name).depth;
    EXPECT_EQ(depth + dropped(), copies_);
  }

  void raise_level() {
    HeaderRow header = HeaderRow::decode(rig_.rows(Table::kState, "qa", "qb").at(0).value).value();
    header.level = FeatureLevel::k2;
    Changes changes;
    changes.put(HeaderRow::kKey, header.encode());
    rig_.log().append(std::move(changes));
  }

  void expect_exact_reference_counts() {
    std::map<std::uint64_t, std::int64_t> counted;
    std::map<std::uint64_t, std::int64_t> referring_rows;
    for (const Row& row : rig_.rows(Table::kMessages)) {
      if (row.key[0] == 'b') {
        counted[queues::last_number(row.key)] = 1;
        referring_rows.try_emplace(queues::last_number(row.key));
      }
      if (const auto reference = queues::decode_reference(row.value)) ++referring_rows[reference->body_id];
      if (const auto sharing = queues::decode_sharing_message(row.value))
        ++referring_rows[sharing->body.body_id];
    }
    for (const Row& row : rig_.rows(Table::kState, "qp", "qq"))
      ++referring_rows[queues::decode_prepared(0, row.value).value().sends.at(0).body.body_id];
    for (const Row& row : rig_.rows(Table::kState, "qw", "qx"))
      counted.at(queues::last_number(row.key)) = static_cast<std::int64_t>(ByteReader(row.value).varint());
    for (const Row& row : rig_.rows(Table::kState, "qv", "qw")) {
      for (ByteReader ids(row.value); !ids.rest().empty();) {
        const std::uint64_t id = ids.varint();
        counted.at(id == 0 ? ids.varint() : id) += id == 0 ? 1 : -1;
      }
    }
    EXPECT_EQ(counted, referring_rows);
  }

  void expect_every_part_listed() {
    std::map<std::uint64_t, std::uint64_t> listed;
    std::map<std::uint64_t, std::uint64_t> stored;
    for (const Row& row : rig_.rows(Table::kMessages)) {
      if (queues::is_part_key(row.key)) ++stored[queues::first_number(row.key)];
      if (const auto message = queues::decode_message(row.value); message && message->parts)
        listed[message->parts->id] += message->parts->count;
    }
    for (const Row& row : rig_.rows(Table::kState, "qs", "qt"))
      listed[queues::last_number(row.key)] += ByteReader(row.value).varint();
    EXPECT_EQ(listed, stored);
  }

  void finish() {
    rig_.store().spare_bytes = kEmptyDisk;
    {
      Taker gateway(rig_);
      gateway.feed = rig_->backlogs().consume_backlog("far", gateway);
      gateway.on_delivery = expect_whole;
      EXPECT_EQ(gateway.take().size(), last_id_);
    }
    rig_->backlogs().remove_backlog("far");
    for (std::size_t queue = 0; queue < kQueues.size(); ++queue) {
      taker(queue).take();
      if (queue + 1 == kQueues.size()) copies_ -= dropped();
      copies_ -= rig_.count([&](auto done) { rig_->administration().remove(kQueues.at(queue), done); });
      takers_.at(queue).reset();
    }
    EXPECT_EQ(copies_, 0);
    finish_readings();
    EXPECT_EQ(rig_->administration().statistics().unreadable, 0);
    rig_.wait_for(
        [this] { return rig_.rows(Table::kMessages).empty() && rig_.rows(Table::kState, "qf").empty(); });
    rig_.count([this](auto done) { rig_->administration().remove("t", done); });
    rig_.wait_for([this] { return rig_->memory().used() == 0; });
  }

  QueueRig rig_;
  std::array<std::optional<Taker>, kQueues.size()> takers_;
  std::list<Reading> readings_;
  std::vector<Message> unfinished_;
  int last_id_ = 0;
  int last_streamed_id_ = 0;  // They count down.
  std::uint64_t copies_ = 0;  // That the four queues must hold.
};

TEST(QueueProperties, NoBodyIsLostOrLeaked) {
  int streamed_deliveries = 0;
  for (std::uint32_t seed = 0; seed < 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    BodyModel model(seed % 2 == 0 ? FeatureLevel::k1 : FeatureLevel::k2);
    model.run(seed);
    streamed_deliveries += model.streamed_deliveries;
  }
  EXPECT_GT(streamed_deliveries, 0);
}

}  // namespace
}  // namespace baton::test
