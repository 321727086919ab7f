#include "replication/gateway/sender.h"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "net/event_loop.h"
#include "replication/gateway/fingerprint.h"
#include "replication/gateway/lane_marks.h"

namespace baton::gateway {
namespace {

// One dial or link, which the test moves along. Its batches may still arrive after the sender has left it.
struct Line {
  Dispatcher::Events events;
  BranchId branch;
  bool abandoned = false;
  bool connected = false;
  std::deque<std::vector<OutgoingMessage>> on_the_way;
  std::size_t applied = 0;
};

using Lines = std::vector<std::shared_ptr<Line>>;

class LineDispatcher final : public Dispatcher {
 public:
  explicit LineDispatcher(Lines& lines) : lines_(lines) {}
  ~LineDispatcher() override { line_->abandoned = true; }

  void connect(Target target, Events events) override {
    disconnect();
    line_ = lines_.emplace_back(std::make_shared<Line>(Line{std::move(events), target.branch.id}));
  }
  void disconnect() override { line_->abandoned = true; }
  void send(std::vector<OutgoingMessage> batch) override { line_->on_the_way.push_back(std::move(batch)); }

 private:
  Lines& lines_;
  std::shared_ptr<Line> line_ = std::make_shared<Line>();
};

class SenderTest : public testing::Test, public SenderContext {
 protected:
  void SetUp() override { log::set_level(log::Level::kError); }
  void TearDown() override { log::set_level(log::Level::kInfo); }

  void store(const SenderRecord& stored, Task committed) override {
    record = stored;
    if (committed) commits.push_back(std::move(committed));
  }
  void wake_backlog() override {}
  void remove_from_backlog(std::uint64_t sequence) override { ASSERT_EQ(backlog.erase(sequence), 1U); }
  [[nodiscard]] bool backlog_is_empty() const override { return backlog.empty(); }
  std::unique_ptr<Dispatcher> make_dispatcher() override { return std::make_unique<LineDispatcher>(lines); }

  void commit() {
    for (const Task& committed : std::exchange(commits, {})) committed();
  }

  static void answer(Line& line, const net::Identity& as) {
    line.connected = true;
    line.events.on_connected(as, {}, {});
  }

  void start() {
    sender.emplace(loop, *this, record, 1);
    for (const auto& [sequence, message] : backlog) sender->add(message);
  }

  void publish(std::uint8_t lane, std::size_t size = 10) {
    const std::uint64_t sequence = ++published;
    sender->add(backlog[sequence] = {.sequence = sequence, .lane = lane, .size = size});
  }

  net::EventLoop loop;
  SenderRecord record{{.name = "east",
                       .receivers = {{"east", 1}},
                       .addresses = {"#"},
                       .dispatcher_threads = 1,
                       .linger = 0ms},
                      false,
                      Pins(1),
                      {{BranchId::random()}}};
  const net::Identity receiver{"", "r", MemberId::random(), JournalId::random()};
  std::map<std::uint64_t, OutgoingMessage> backlog;
  std::uint64_t published = 0;
  std::vector<Task> commits;
  Lines lines;
  std::optional<Sender> sender;
};

TEST_F(SenderTest, AFullBatchLeavesAtOnceAndAShortOneLingers) {
  record.settings.batch_size = 3;
  record.settings.linger = 20ms;
  start();
  answer(*lines[0], receiver);
  commit();
  for (int i = 0; i < 4; ++i) publish(0);
  publish(0, Sender::kBatchBytes - 1);
  publish(0);
  const auto& sent = lines[0]->on_the_way;
  EXPECT_THAT(sent, testing::ElementsAre(testing::SizeIs(3), testing::SizeIs(2)));
  const Instant before = loop.now();
  ASSERT_TRUE(loop.run_until([&] { return sent.size() == 3; }, 60s));
  EXPECT_GE(loop.now() - before, 10ms);
}

TEST_F(SenderTest, ALargeMessageGoesAlone) {
  start();
  for (const std::size_t size : {std::size_t{10}, std::size_t{10}, Sender::kBatchBytes, std::size_t{10}})
    publish(0, size);
  answer(*lines[0], receiver);
  commit();
  EXPECT_THAT(lines[0]->on_the_way,
              testing::ElementsAre(testing::SizeIs(2), testing::SizeIs(1), testing::SizeIs(1)));
}

TEST_F(SenderTest, WhatIsInFlightAndInMemoryIsBounded) {
  start();
  answer(*lines[0], receiver);
  commit();
  while (sender->wants_messages()) publish(0, kMiB);
  EXPECT_EQ(published, Sender::kMaxHeldBytes / kMiB);
  EXPECT_EQ(lines[0]->on_the_way.size(), kMaxBatchesInFlight);
  lines[0]->events.on_acknowledged({});
  EXPECT_TRUE(sender->wants_messages());
  EXPECT_EQ(lines[0]->on_the_way.size(), kMaxBatchesInFlight + 1);
}

TEST_F(SenderTest, ScatteredDispatchersChangeTheirNumberOnlyWithAnEmptyBacklog) {
  record.settings.pinning = false;
  record.settings.dispatcher_threads = 2;
  record.pins.resize(2);
  start();
  answer(*lines[0], receiver);
  answer(*lines[1], {"", "other", MemberId::random(), JournalId::random()});
  SenderSettings settings = record.settings;
  settings.dispatcher_threads = 3;
  backlog[1] = {};
  EXPECT_THROW(sender->change(settings, {}), Error);
  EXPECT_EQ(sender->status().dispatchers.size(), 2U);
  backlog.clear();
  sender->change(settings, {});
  EXPECT_EQ(record.pins, Pins(3));
}

TEST_F(SenderTest, DispatchersAtTwoCopiesOfAJournalCountAsScattered) {
  record.settings.pinning = false;
  record.settings.dispatcher_threads = 2;
  record.pins.resize(2);
  start();
  lines[0]->events.on_connected(receiver, {Position{LogIndex{5}, {.token = 1}}}, {});
  lines[1]->events.on_connected(receiver, {Position{LogIndex{5}, {.token = 2}}}, {});
  publish(0);
  SenderSettings settings = record.settings;
  settings.dispatcher_threads = 3;
  EXPECT_THROW(sender->change(settings, {}), Error);
  lines[0]->events.on_report({Position{LogIndex{6}, {.token = 2}}});  // It was one group, which has advanced.
  EXPECT_NO_THROW(sender->change(settings, {}));
}

TEST_F(SenderTest, ALaterBranchWaitsUntilTheEarlierIsAcknowledgedAndTheRecordCommitted) {
  record.settings.dispatcher_threads = 2;
  const Branch later{BranchId::random(), 2};
  record.branches.push_back(later);
  start();
  publish(0);
  publish(1);
  answer(*lines[0], receiver);
  answer(*lines[1], receiver);
  commit();
  EXPECT_THAT(lines[1]->on_the_way, testing::IsEmpty());

  lines[0]->events.on_acknowledged({});
  EXPECT_THAT(record.branches, testing::ElementsAre(later));
  answer(*lines.at(2), receiver);
  answer(*lines.at(3), receiver);
  EXPECT_THAT(lines[3]->on_the_way, testing::IsEmpty());
  commit();
  EXPECT_THAT(lines[3]->on_the_way, testing::SizeIs(1));
}

TEST_F(SenderTest, WhatWasStoredBeforeADetachWaitsForAReceiverThatKnowsBranchesOrForARepin) {
  record.branches = {{BranchId::random(), 1, JournalId::random()},
                     {BranchId::random(), 2, JournalId::random()}};
  start();
  publish(0);
  answer(*lines[0], receiver);
  commit();
  EXPECT_THAT(lines[0]->on_the_way, testing::IsEmpty());
  EXPECT_THAT(sender->status().reason, testing::HasSubstr("baton gateway repin east"));
  sender->repin({});
  answer(*lines.at(1), receiver);
  commit();
  EXPECT_THAT(lines[1]->on_the_way, testing::SizeIs(1));
}

TEST_F(SenderTest, ARepinCoversNoLaterDetach) {
  record.branches = {{BranchId::random(), 1, JournalId::random()}};
  start();
  publish(0);
  for (int detach = 0; detach < 2; ++detach) {
    sender->repin({});  // The second time, it lets the backlog go.
    record.begin_branch({BranchId::random(), 2, JournalId::random()}, false);
    start();
    sender->repin({});  // Nothing is waiting yet.
    answer(*lines.back(), receiver);
    commit();
    EXPECT_THAT(lines.back()->on_the_way, testing::IsEmpty());
    EXPECT_THAT(sender->status().reason, testing::HasSubstr("baton journal detach"));
  }
}

TEST_F(SenderTest, WhatTheFirstReleaseStoredWaitsAfterADetachToo) {
  start();
  publish(0);
  record.begin_branch({BranchId::random(), 2, JournalId::random()}, false);
  record.begin_branch({BranchId::random(), 2, JournalId::random()}, false);
  start();
  answer(*lines.back(), receiver);
  commit();
  EXPECT_THAT(lines.back()->on_the_way, testing::IsEmpty());
  EXPECT_THAT(sender->status().reason, testing::HasSubstr("baton journal detach"));
}

TEST_F(SenderTest, WhatAnOlderReceiverWouldMistakeForItsOwnWaitsUntilItIsUpgraded) {
  start();
  answer(*lines[0], receiver);
  std::string its_own;
  std::string of_a_copy;
  extend_trail(its_own, {receiver.journal_id, fingerprint_of(receiver)}, BranchId::random(), 1);
  extend_trail(of_a_copy, {receiver.journal_id, 2}, BranchId::random(), 1);
  EXPECT_TRUE(sender->receivers_would_drop(its_own));
  EXPECT_FALSE(sender->receivers_would_drop(of_a_copy));
  sender->add(backlog[1] = {.sequence = 1});
  sender->add(backlog[2] = {.sequence = 2, .trail = of_a_copy});
  commit();
  EXPECT_THAT(lines[0]->on_the_way, testing::ElementsAre(testing::SizeIs(1)));
  EXPECT_THAT(sender->status().reason, testing::HasSubstr("Upgrade it"));

  lines[0]->events.on_lost("closed");
  lines.at(1)->events.on_connected(receiver, {.stored = BranchEnds{}}, {});
  EXPECT_THAT(lines[1]->on_the_way, testing::ElementsAre(testing::SizeIs(2)));
}

TEST_F(SenderTest, EachLaneArrivesOnceAndInOrderWhateverHappens) {
  std::minstd_rand random(20);
  std::map<BranchId, LaneMarks> marks;
  std::map<std::uint8_t, std::uint64_t> last_applied;
  std::set<std::uint64_t> applied;
  std::size_t repeats = 0;

  const auto move_along = [&](Line& line) {
    if (!line.on_the_way.empty() && (line.applied == 0 || line.abandoned || random() % 2 == 0)) {
      for (const OutgoingMessage& message : line.on_the_way.front()) {
        LaneMarks& of_branch = marks.try_emplace(line.branch, JournalId{}, line.branch).first->second;
        if (of_branch.advance(message.lane, message.sequence, message.taken_at, {}) ==
            LaneMarks::Verdict::kNew) {
          ASSERT_LT(std::exchange(last_applied[message.lane], message.sequence), message.sequence);
          applied.insert(message.sequence);
        } else {
          ASSERT_TRUE(applied.contains(message.sequence));
          ++repeats;
        }
      }
      line.on_the_way.pop_front();
      ++line.applied;
    } else if (!line.abandoned && !line.connected) {
      answer(line, receiver);
    } else if (!line.abandoned && line.applied > 0) {
      --line.applied;
      line.events.on_acknowledged({});
    }
  };

  record.settings.batch_size = 2;
  start();
  constexpr int kStepsWithFaults = 40'000;
  for (int step = 0; step < kStepsWithFaults || !backlog.empty(); ++step) {
    ASSERT_LT(step, 10 * kStepsWithFaults);
    std::erase_if(lines, [](const auto& line) { return line->abandoned && line->on_the_way.empty(); });
    const auto line = lines[random() % lines.size()];
    const auto dice = step < kStepsWithFaults ? random() % 400 : 399 - random() % 100;
    if (dice == 0) {
      // A failover, now and then to a member that knows no branches.
      if (random() % 4 == 0) {
        record.branches = {{record.branches.front().id}};
      } else {
        record.begin_branch({BranchId::random(), published + 1}, backlog.empty());
      }
      start();
    } else if (dice == 1) {
      SenderSettings settings = record.settings;
      settings.dispatcher_threads = 1 + random() % 7;
      sender->change(settings, {});
    } else if (dice < 4) {
      if (line->connected && !line->abandoned) line->events.on_lost("cut");
    } else if (dice < 6 || (dice > 390 && record.paused)) {
      sender->set_paused(!record.paused, {});
    } else if (dice < 70) {
      publish(static_cast<std::uint8_t>(random() % 12));
    } else if (dice > 380) {
      commit();
      bool turned = false;
      const Handle turn = loop.after(0ms, [&] { turned = true; });
      loop.run_until([&] { return turned; }, 60s);
    } else {
      ASSERT_NO_FATAL_FAILURE(move_along(*line));
    }
  }
  EXPECT_EQ(applied.size(), published);
  EXPECT_GT(repeats, 100U);
}

}  // namespace
}  // namespace baton::gateway
