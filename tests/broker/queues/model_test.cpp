#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>
#include <map>

#include "tests/broker/rig/rig.h"

namespace baton::test {
namespace {

// Two subscriptions to one topic, worked on at random while reads and commits are under way, beside a model
// of what each must hold. The cache is so small that messages keep leaving and entering it.
class QueueModel {
 public:
  explicit QueueModel(QueueRig& rig) : rig_(rig) {
    for (const char* name : kNames) rig_.create(name, {.max_deliveries = 0}, AddressKind::kTopic);
  }

  // Returns the first thing that went wrong, if any.
  std::string run(const std::vector<std::uint32_t>& steps) {
    for (const std::uint32_t step : steps) apply(step % 16, step / 16);
    finish();
    return fault_;
  }

 private:
  static constexpr std::array kNames{"t::left", "t::right"};
  struct Expected {
    int priority = 0;
    std::uint32_t failures = 0;
    bool held = false;
  };

  static int id_of(std::string_view payload) { return std::stoi(std::string(payload.substr(1))); }
  void check(bool holds, const std::string& what) {
    if (!holds && fault_.empty()) fault_ = what;
  }

  void apply(std::uint32_t kind, std::uint32_t dice) {
    const std::size_t slot = dice % takers_.size();
    dice /= takers_.size();
    if (kind < 4) {
      send(slot, dice);
    } else if (kind < 7) {
      taker(slot).add_credit(1 + dice % 60);
    } else if (kind < 10) {
      settle(slot, dice);
    } else if (kind < 13) {
      int turns = static_cast<int>(dice % 6);
      rig_.loop.run_until([&turns] { return turns-- <= 0; }, 1ms);
    } else if (kind == 13) {
      commit();
    } else if (kind == 14 && dice % 2 == 0) {
      leave(slot);
    } else if (kind == 14) {
      purge(slot % 2);
    } else {
      restart();
    }
  }

  void send(std::size_t slot, std::uint32_t dice) {
    for (std::uint32_t i = 0; i <= dice % 50; ++i) {
      const int id = ++last_id_;
      const auto priority = static_cast<std::uint8_t>((dice + i) % 7 == 0 ? 8 : 4);
      const std::string payload =
          (id % 3 == 0 ? "a" : "b") + std::to_string(id) + std::string(dice % 900, ' ');
      rig_->publishing().publish(
          {.payload = payload, .address = slot < 2 ? kNames.at(slot) : "t", .priority = priority}, {}, [] {});
      for (std::size_t queue = 0; queue < 2; ++queue)
        if (slot >= 2 || slot == queue) expected_.at(queue)[id] = {priority};
    }
  }

  // Slots 0 and 1 take everything from their queue, 2 and 3 select.
  Taker& taker(std::size_t slot) {
    auto& taker = takers_.at(slot);
    if (taker) return *taker;
    taker.emplace(rig_,
                  queues::ConsumeRequest{.address = kNames.at(slot % 2), .selector = slot < 2 ? "" : "a"});
    taker->on_delivery = [this, slot](const queues::Delivery& delivery) {
      const int id = id_of(delivery.message->payload);
      auto& queue = expected_.at(slot % 2);
      const auto found = queue.find(id);
      if (found == queue.end()) return check(false, fmt::format("{} came back after its removal", id));
      check(!found->second.held, fmt::format("{} went to two consumers", id));
      check(found->second.failures == delivery.failed_deliveries, fmt::format("{} has the wrong count", id));
      check(slot < 2 || id % 3 == 0, fmt::format("{} was not selected", id));
      for (auto earlier = queue.begin(); earlier != found && !purging_; ++earlier) {
        const bool rival = !earlier->second.held && earlier->second.priority >= found->second.priority;
        check(!rival || (slot >= 2 && earlier->first % 3 != 0),
              fmt::format("{} overtook {}", id, earlier->first));
      }
      found->second.held = true;
    };
    return *taker;
  }

  void settle_one(std::size_t slot, std::size_t index, Outcome outcome) {
    auto& queue = expected_.at(slot % 2);
    const int id = id_of(taker(slot).held.at(index).message->payload);
    queue[id].held = false;
    if (outcome == Outcome::kFailed) ++queue[id].failures;
    if (outcome == Outcome::kAccepted) queue.erase(id);
    taker(slot).settle(index, outcome);
  }

  void settle(std::size_t slot, std::uint32_t dice) {
    constexpr std::array kOutcomes{Outcome::kAccepted, Outcome::kAccepted, Outcome::kReleased,
                                   Outcome::kFailed};
    for (std::uint32_t i = 0; i < dice % 40 && !taker(slot).held.empty(); ++i)
      settle_one(slot, dice % taker(slot).held.size(), kOutcomes.at((dice / 40 + i / 3) % 4));
  }

  void leave(std::size_t slot) {
    while (!taker(slot).held.empty()) settle_one(slot, 0, Outcome::kReleased);
    takers_.at(slot).reset();
  }

  void commit() {
    rig_.count([this](auto done) { rig_->when_committed([done] { done(0); }); });
  }

  void purge(std::size_t queue) {
    commit();
    // Consumers go on during a purge, and pass over what it has taken.
    purging_ = true;
    const std::uint64_t purged =
        rig_.count([&](auto done) { rig_->administration().purge(kNames.at(queue), {}, done); });
    purging_ = false;
    const auto available = [](const auto& entry) { return !entry.second.held; };
    check(purged == std::erase_if(expected_.at(queue), available), "the purge removed other messages");
  }

  void restart() {
    for (auto& taker : takers_) taker.reset();
    rig_.restart();
    for (std::size_t queue = 0; queue < 2; ++queue) {
      for (auto& [id, message] : expected_.at(queue)) message.held = false;
      check(rig_.status(kNames.at(queue)).depth == expected_.at(queue).size(), "the stored depth is wrong");
    }
  }

  void finish() {
    for (std::size_t slot = 0; slot < takers_.size(); ++slot) leave(slot);
    commit();
    check(taker(0).take().size() == expected_[0].size(), "a message was lost");
    taker(0).settle_all(Outcome::kAccepted);
    takers_[0].reset();
    check(rig_.status(kNames[0]).bytes == 0, "an empty queue counts bytes");
    check(rig_.count([this](auto done) { rig_->administration().remove("t", done); }) == expected_[1].size(),
          "the depth is wrong");
  }

  QueueRig& rig_;
  std::array<std::map<int, Expected>, 2> expected_;
  std::array<std::optional<Taker>, 4> takers_;
  int last_id_ = 0;
  bool purging_ = false;
  std::string fault_;
};

TEST(QueueProperties, EachMessageIsDeliveredInOrderToOneConsumerUntilItIsRemoved) {
  QueueRig rig({.queues = {.cache_size = 32 * kKiB}});
  // It prints its seed. RC_PARAMS="seed=N" in the environment repeats those cases.
  ASSERT_TRUE(rc::check([&rig] {
    const auto step = rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::uint32_t>(0, 1 << 30));
    const auto steps = *rc::gen::container<std::vector<std::uint32_t>>(step);
    const std::string fault = QueueModel(rig).run(steps);
    // A race may not show again when RapidCheck repeats the case for its report.
    EXPECT_EQ(fault, "");
    RC_ASSERT(fault.empty());
  }));
  rig.wait_for([&] { return rig.rows(Table::kMessages).empty() && rig.rows(Table::kState, "qd").empty(); });
}

}  // namespace
}  // namespace baton::test
