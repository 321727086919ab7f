#include <gmock/gmock.h>

#include "broker/admin/call_runner.h"
#include "replication/messages.h"
#include "tests/sim/network.h"

namespace baton::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// What the members share.
struct Switchboard {
  World world{1};
  Network network{world};
  std::optional<Registration> holder;  // In ZooKeeper.
  bool zookeeper_answers = true;
  std::size_t zookeeper_reads = 0;
  net::Purpose purpose{};  // Of the latest dial, since the simulated network does not carry it.
  std::vector<std::string> executed_on;
};

// A member's real dispatcher, with beliefs about its group that the test sets.
class Commander final : public admin::GroupView, Quorum, net::Dialer {
 public:
  Commander(Switchboard& board, std::size_t number, const std::string& name)
      : registration{MemberId{{number, 1}},
                     name,
                     {.member = Address{"member", static_cast<std::uint16_t>(number + 1)}}},
        process(std::make_shared<Process>(board.world)),
        board_(board),
        dialer_(board.network.dialer(number)),
        dispatcher_(*process, router_, *this) {
    board.network.attach(number, {process, [this] { return net::Identity{"g", registration.name, self()}; },
                                  [this](std::unique_ptr<net::Link> link) { accept(std::move(link)); }});
    router_.add({"POST",
                 "/change",
                 admin::Scope::kGroup,
                 admin::Need::kLogin,
                 {},
                 [this](const admin::Request& /*request*/, const admin::Reply& reply) {
                   board_.executed_on.push_back(registration.name);
                   process->at(process->now() + work,
                               [this, reply] { reply.send({200, registration.name}); });
                 }});
    config::HaSettings ha{.group = "g"};
    for (std::uint16_t port = 1; port <= 3; ++port)
      if (port != number + 1) ha.peers.push_back({"member", port});
    dispatcher_.start_forwarding(*this, ha);
  }

  void begin_change(std::string& answer) {
    dispatcher_.dispatch({"POST", "/change"}, admin::Reply([&answer](const admin::Answer& given) {
                           answer = fmt::format("{} {}", given.status, given.body);
                         }));
  }

  const Registration registration;
  const std::shared_ptr<Process> process;
  bool live = false;
  bool deposed = false;  // It finds that out when it tries to commit.
  Duration work{};
  std::optional<Registration> hint;
  std::optional<std::vector<Registration>> members;
  std::vector<std::uint16_t> dialled;  // The ports, for commands.

 private:
  [[nodiscard]] MemberId self() const override { return registration.member_id; }
  [[nodiscard]] bool serving() const override { return live; }
  void confirm_serving(std::function<void(bool)> done) override {
    process->post([this, done] { done(live = live && !deposed); });
  }
  [[nodiscard]] std::optional<Registration> live_hint() const override { return hint; }
  [[nodiscard]] std::optional<std::vector<Registration>> registry() const override { return members; }
  [[nodiscard]] Quorum& quorum() override { return *this; }

  void read(std::function<void(QuorumRead)> done) override {
    ++board_.zookeeper_reads;
    if (board_.zookeeper_answers)
      process->post([this, done] { done({QuorumView{.holder = board_.holder}}); });
  }
  void claim(Claim /*claim*/, std::function<void(ClaimResult)> /*done*/) override { ADD_FAILURE(); }
  void rehearse(const Record& /*record*/, Done /*done*/) override { ADD_FAILURE(); }
  void release(const std::string& /*lock*/) override { ADD_FAILURE(); }
  [[nodiscard]] bool connected() const override { return true; }
  void observe(Task /*on_change*/) override { ADD_FAILURE(); }

  Handle dial(const Address& address, net::Purpose purpose, const net::Expectation& expected,
              Duration timeout, std::function<void(net::DialResult)> done) override {
    board_.purpose = purpose;
    if (purpose == net::Purpose::kCommand) dialled.push_back(address.port);
    return dialer_->dial(address, purpose, expected, timeout, std::move(done));
  }

  void accept(std::unique_ptr<net::Link> link) {
    if (board_.purpose == net::Purpose::kCommand) return dispatcher_.accept(std::move(link));
    net::Link& probe = *probes_.emplace_back(std::move(link));
    probe.receive(
        {[this, &probe](std::string_view /*ask*/) { probe.send(encode(message::PeerStatus{.live = live})); },
         [](const std::string& /*cause*/) {}});
  }

  Switchboard& board_;
  std::unique_ptr<net::Dialer> dialer_;
  std::vector<std::unique_ptr<net::Link>> probes_;
  admin::RouteTable router_;
  admin::CallRunner dispatcher_;
};

// Commands go through c, which believes in a. The live member is b.
class Forwarding : public testing::Test {
 protected:
  Forwarding() {
    b.live = true;
    c.hint = a.registration;
    board.holder = b.registration;
  }

  void pass(Duration time) {
    const Instant end = board.world.now() + time;
    board.world.at(end, [] {});
    while (board.world.step(end)) {
    }
  }
  std::string finish_change() {
    const Instant start = board.world.now();
    while (answer.empty() && board.world.step(start + 1h)) {
    }
    waited = elapsed(start, board.world.now());
    return std::exchange(answer, "");
  }
  std::string change() {
    c.begin_change(answer);
    return finish_change();
  }

  std::string answer;
  Duration waited{};
  Switchboard board;
  Commander a{board, 0, "a"};
  Commander b{board, 1, "b"};
  Commander c{board, 2, "c"};
};

TEST_F(Forwarding, Story19ADeposedMemberRefusesBeforeExecutingAndItsHintIsFollowed) {
  a.live = a.deposed = true;
  a.hint = b.registration;
  EXPECT_EQ(change(), "200 b");
  EXPECT_THAT(board.executed_on, ElementsAre("b"));
  EXPECT_EQ(board.zookeeper_reads, 0);
  EXPECT_LT(waited, 100ms);
}

TEST_F(Forwarding, AHintThatNamesTheForwarderTheRefuserOrNothingValidGivesWayToZooKeeper) {
  const std::vector<std::optional<Registration>> hints{c.registration, a.registration, std::nullopt,
                                                       Registration{b.registration.member_id, "b"}};
  for (const auto& hint : hints) {
    a.hint = hint;
    c.hint->name += "+";  // News of a, which outdates what c has learnt.
    EXPECT_EQ(change(), "200 b");
  }
  EXPECT_EQ(board.zookeeper_reads, hints.size());
  EXPECT_THAT(c.dialled, ElementsAre(1, 2));
}

TEST_F(Forwarding, ThePeersAreProbedWhenZooKeeperIsStaleOrSilent) {
  board.holder = a.registration;
  EXPECT_EQ(change(), "200 b");
  EXPECT_LT(waited, 100ms);

  c.hint.reset();
  board.zookeeper_answers = false;
  EXPECT_EQ(change(), "200 b");
  EXPECT_LT(waited, admin::Forwarder::kSearchTimeout + 100ms);
}

TEST_F(Forwarding, RetriesOnlyOnceAndPassesOnTheLastHint) {
  b.live = false;
  a.hint = b.registration;
  b.hint = a.registration;
  EXPECT_THAT(change(), testing::AllOf(StartsWith(R"(503 {"error":"NOT_LIVE")"),
                                       HasSubstr("member a is not live; member b is not live;"),
                                       HasSubstr(R"("hint":{"name":"a")")));
  EXPECT_THAT(board.executed_on, ElementsAre());
  EXPECT_LT(waited, 100ms);
}

TEST_F(Forwarding, AMemberThatCannotBeDialledCostsOneWaitAndIsThenSkipped) {
  a.process->freeze();
  EXPECT_EQ(change(), "200 b");
  pass(10s);
  c.dialled.clear();
  EXPECT_EQ(change(), "200 b");
  EXPECT_THAT(c.dialled, ElementsAre());
  EXPECT_LT(waited, 100ms);
}

TEST_F(Forwarding, SilenceOrABrokenLinkIsNeverRetried) {
  a.live = true;
  a.work = 1s;
  const std::vector<Task> faults{[&] { board.network.reset(0); }, [&] { a.process->freeze(); }};
  for (const Task& fault : faults) {
    c.begin_change(answer);
    pass(500ms);
    fault();
    EXPECT_THAT(finish_change(), StartsWith(R"(504 {"error":"OUTCOME_UNKNOWN")"));
    EXPECT_LT(waited, 4s);
  }
  EXPECT_THAT(board.executed_on, ElementsAre("a", "a"));
}

TEST_F(Forwarding, ASlowCommandIsNotTakenForSilence) {
  b.work = 5min;
  EXPECT_EQ(change(), "200 b");
}

TEST_F(Forwarding, AForwarderThatBecomesLiveMeanwhileExecutesTheCommandItself) {
  c.begin_change(answer);
  c.live = true;
  EXPECT_EQ(finish_change(), "200 c");
  EXPECT_THAT(board.executed_on, ElementsAre("c"));
}

TEST_F(Forwarding, LinksFollowTheRegistryAndLetCallsInFlightFinish) {
  c.hint = b.registration;
  c.members = {{a.registration, b.registration}};
  pass(2s);
  EXPECT_EQ(change(), "200 b");
  c.members.reset();  // No answer from ZooKeeper closes nothing.
  pass(5s);
  EXPECT_EQ(change(), "200 b");
  EXPECT_THAT(c.dialled, ElementsAre(2));

  b.work = 3s;
  c.begin_change(answer);
  c.members = {{a.registration}};
  EXPECT_EQ(finish_change(), "200 b");
  EXPECT_EQ(change(), "200 b");
  EXPECT_THAT(c.dialled, ElementsAre(2, 2));
}

TEST_F(Forwarding, AMemberThatRegistersAgainIsDialledWithoutWaitingOutItsBackoff) {
  c.hint = b.registration;
  c.members.emplace();
  board.network.detach(1);
  // Each failed dial doubles the backoff, until it outlasts a tick.
  for (int i = 0; i < 8; ++i) {
    pass(admin::CommandLinks::kMaxBackoff);
    change();
  }
  c.dialled.clear();
  EXPECT_THAT(change(), HasSubstr("connection refused"));
  EXPECT_THAT(c.dialled, ElementsAre());

  c.members->push_back(b.registration);
  pass(admin::CommandLinks::kTick);
  change();
  EXPECT_THAT(c.dialled, ElementsAre(2));
}

}  // namespace
}  // namespace baton::sim
