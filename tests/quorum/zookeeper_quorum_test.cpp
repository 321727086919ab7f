#include "quorum/zookeeper_quorum.h"

#include <gmock/gmock.h>

#include <array>
#include <atomic>

#include "base/error.h"
#include "net/event_loop.h"
#include "quorum/zookeeper_session.h"
#include "tests/support/ports.h"
#include "tests/support/proxy.h"
#include "tests/support/zookeeper.h"

namespace baton {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum ClaimOutcome;

// For tests that wait for a timeout. They hold even if a loaded machine makes a session expire.
constexpr Duration kShortSession = 1s;

class ZooKeeperQuorumTest : public testing::Test {
 protected:
  ZooKeeperQuorum connect(const std::string& hosts, Duration timeout = 30s, const Secrets& secret = {},
                          const std::string& group = "orders") {
    return {loop, {hosts, group, secret, timeout}};
  }

  void await(const std::function<bool()>& condition) {
    if (!loop.run_until(condition, test::kPatience)) throw Error("waited in vain");
  }

  // Makes a request, and returns its one answer.
  template <typename Answer, typename Request>
  Answer answer_to(Request request) {
    const auto answer = std::make_shared<std::optional<Answer>>();
    request([answer](Answer given) {
      EXPECT_FALSE(*answer) << "answered twice";
      *answer = std::move(given);
    });
    EXPECT_FALSE(*answer) << "answered inside the call";
    await([&] { return answer->has_value(); });
    return **answer;
  }

  QuorumRead read(Quorum& quorum) {
    return answer_to<QuorumRead>([&](const auto& done) { quorum.read(done); });
  }

  // Reads until that works.
  QuorumView view(Quorum& quorum) {
    QuorumRead last;
    if (!test::eventually([&] { return (last = read(quorum)).view.has_value(); }))
      throw Error("{}", last.error);
    return *last.view;
  }

  static Claim next_claim(const QuorumView& seen, const Registration& holder) {
    Record record = seen.record.value_or(Record{JournalId::random(), {}, "", Uuid::random().text()});
    record.activation = {{next(record.activation.version.sequence), random_number()},
                         holder.member_id,
                         holder.name,
                         wall_now()};
    record.lock = Uuid::random().text();
    return {seen, record, holder};
  }

  ClaimResult send(Quorum& quorum, const Claim& claim) {
    return answer_to<ClaimResult>([&](const auto& done) { quorum.claim(claim, done); });
  }

  // Claims until it wins.
  void take(Quorum& quorum, const Registration& holder) {
    test::wait_until("a claim wins",
                     [&] { return send(quorum, next_claim(view(quorum), holder)).outcome == kWon; });
  }

  // Another user of the same ZooKeeper, who by default knows no secret.
  template <typename Request>
  zk::Reply as_outsider(const test::ZooKeeper& server, Request request, const char* secret = "") {
    bool connected = false;
    zk::Session session(loop, {server.address(), secret, 30s},
                        [&](auto event) { connected |= event == zk::Session::Event::kConnected; });
    await([&] { return connected; });
    return answer_to<zk::Reply>([&](const auto& done) { request(session, done); });
  }
  zk::Code write(const test::ZooKeeper& server, const std::vector<zk::Step>& steps) {
    return as_outsider(server, [&](auto& session, const auto& done) { session.write(steps, done); }).code;
  }
  zk::Reply list(const test::ZooKeeper& server, const std::string& path) {
    return as_outsider(server, [&](auto& session, const auto& done) { session.list(path, done); });
  }

  net::EventLoop loop;
  const Registration a{MemberId::random(), "a", {.member = Address{"127.0.0.1", 1}}};
  const Registration b{MemberId::random(), "b", {.member = Address{"127.0.0.1", 2}}};
};

TEST_F(ZooKeeperQuorumTest, OnlyAWriteCreatesTheChrootAndOnlyOneOfTwoClaimsWins) {
  const test::ZooKeeper server;
  auto first = connect(server.hosts() + "/sites/east");
  auto second = connect(server.hosts() + "/sites/east/");
  const QuorumView nothing = view(first);
  EXPECT_FALSE(nothing.record);
  EXPECT_THAT(list(server, "/").children, ElementsAre("zookeeper"));

  const Claim creation = next_claim(nothing, a);
  EXPECT_EQ(send(first, creation).outcome, kWon);
  EXPECT_EQ(send(second, next_claim(nothing, b)).outcome, kLost);
  const QuorumView held = view(second);
  EXPECT_EQ(held.record, creation.record);
  EXPECT_EQ(held.holder, a);

  const Claim takeover = next_claim(held, b);
  EXPECT_EQ(send(second, takeover).outcome, kWon);
  EXPECT_EQ(send(first, next_claim(held, a)).outcome, kLost);
  EXPECT_EQ(view(first).holder, b);
  EXPECT_THAT(list(server, "/sites/east/baton/orders/locks").children, ElementsAre(takeover.record.lock));

  // With the lock free, the znode version alone tells the winner.
  second.release(takeover.record.lock);
  const QuorumView free = view(second);
  EXPECT_FALSE(free.holder);
  Claim forced = next_claim(free, a);
  forced.record.lock.clear();
  EXPECT_EQ(send(first, forced).outcome, kWon);
  EXPECT_EQ(send(second, next_claim(free, b)).outcome, kLost);
  EXPECT_EQ(view(second).record, forced.record);
  EXPECT_THAT(list(server, "/sites/east/baton/orders/locks").children, IsEmpty());
}

TEST_F(ZooKeeperQuorumTest, ARecordThatWasReplacedOrCannotBeReadIsLeftAlone) {
  using enum zk::Step::Kind;
  const test::ZooKeeper server;
  const std::string path = "/baton/orders/record";
  auto quorum = connect(server.hosts());
  take(quorum, a);
  quorum.release(view(quorum).record->lock);
  const QuorumView before = view(quorum);

  ASSERT_EQ(write(server, {{kDelete, path + "/" + before.record->incarnation}, {kDelete, path}}),
            zk::Code::kOk);
  take(quorum, b);
  ASSERT_EQ(view(quorum).znode_version, before.znode_version);
  EXPECT_EQ(send(quorum, next_claim(before, a)).outcome, kLost);
  EXPECT_EQ(view(quorum).holder, b);

  ASSERT_EQ(write(server, {{kCreate, "/baton/orders/members/junk", "junk"}}), zk::Code::kOk);
  EXPECT_THAT(view(quorum).members, IsEmpty());

  for (const auto& [text, cause] :
       {std::pair{R"({"format":2})", "upgrade Baton"}, std::pair{"", "not a JSON"}}) {
    ASSERT_EQ(write(server, {{kSet, path, text}}), zk::Code::kOk);
    const QuorumRead refused = read(quorum);
    EXPECT_FALSE(refused.view);
    EXPECT_THAT(refused.error, testing::AllOf(HasSubstr(path), HasSubstr(cause)));
    EXPECT_EQ(send(quorum, next_claim({}, a)).outcome, kLost);
    EXPECT_EQ(quorum.view()->holder, b);
  }
}

TEST_F(ZooKeeperQuorumTest, WatchesKeepTheViewCurrent) {
  const test::ZooKeeper server;
  auto watcher = connect(server.hosts());
  std::optional<QuorumView> seen;
  watcher.observe([&] { seen = watcher.view(); });
  await([&] { return seen.has_value(); });
  {
    test::Proxy proxy(server.address());
    auto crashed = connect(proxy.address().text());
    crashed.advertise(a);
    await([&] { return seen->members == std::vector{a}; });
    proxy.cut();
  }
  {
    Registration moved = a;
    moved.endpoints.member->port = 3;
    auto restarted = connect(server.hosts());
    restarted.advertise(moved);
    await([&] { return seen->members == std::vector{moved}; });
    restarted.advertise(std::nullopt);
    await([&] { return seen->members.empty(); });
    restarted.advertise(a);
    take(restarted, a);
    await([&] { return seen->holder == a && seen->members == std::vector{a}; });

    ASSERT_EQ(write(server, {{zk::Step::Kind::kDelete, "/baton/orders/members/" + a.member_id.text()}}),
              zk::Code::kOk);
    test::wait_until("the entry is back", [&] { return view(watcher).members == std::vector{a}; });
  }
  // Well before the session could expire.
  EXPECT_TRUE(loop.run_until([&] { return !seen->holder && seen->members.empty(); }, 20s));
}

TEST_F(ZooKeeperQuorumTest, AClaimWhoseReplyIsLostHasAnUnknownOutcome) {
  const test::ZooKeeper server;
  test::Proxy proxy(server.address());
  auto quorum = connect(proxy.address().text());
  auto witness = connect(server.hosts());
  const Claim claim = next_claim(view(quorum), a);
  view(witness);

  proxy.stall(test::Way::kFromTarget);
  witness.observe([&] {
    if (witness.view() && witness.view()->holder) proxy.cut();
  });
  EXPECT_EQ(send(quorum, claim).outcome, kUnknown);
  witness.observe(nullptr);

  await([&] { return !quorum.connected(); });
  EXPECT_THAT(read(quorum).error, HasSubstr("cannot reach ZooKeeper"));
  EXPECT_EQ(send(quorum, claim).outcome, kLost);
  proxy.heal();
  EXPECT_EQ(view(quorum).record, claim.record);
  EXPECT_EQ(view(quorum).holder, a);
}

TEST_F(ZooKeeperQuorumTest, RecoversFromExpiryAFrozenServerAndAWipedOne) {
  test::ZooKeeper server;
  test::Proxy proxy(server.address());
  auto quorum = connect(proxy.address().text(), kShortSession);
  const auto registered = [&] { return view(quorum).members == std::vector{a}; };
  quorum.advertise(a);
  take(quorum, a);
  {
    auto witness = connect(server.hosts());
    proxy.stall();
    await([&] { return witness.view() && !witness.view()->holder && !quorum.connected(); });
    proxy.disconnect();
    proxy.heal();
    test::wait_until("it is registered again", registered);
  }

  const Claim claim = next_claim(view(quorum), a);
  server.freeze();
  EXPECT_NE(send(quorum, claim).outcome, kWon);
  await([&] { return !quorum.connected(); });
  server.thaw();
  take(quorum, a);

  server.wipe();
  server.start();
  await([&] { return quorum.view() && !quorum.view()->record; });
  test::wait_until("it is registered again", registered);
  take(quorum, a);
}

TEST_F(ZooKeeperQuorumTest, KeepsItsLockUnderANewLeader) {
  test::ZooKeeper ensemble(3);
  auto quorum = connect(ensemble.hosts());
  take(quorum, a);
  ensemble.stop(ensemble.leader());
  await([&] { return !quorum.connected(); });
  EXPECT_EQ(view(quorum).holder, a);
  take(quorum, b);
}

TEST_F(ZooKeeperQuorumTest, GroupsWithDifferentSecretsShareAServer) {
  using enum zk::Step::Kind;
  const test::ZooKeeper server;
  auto orders = connect(server.hosts() + "/shared", 30s, "one");
  auto billing = connect(server.hosts() + "/shared", 30s, "two", "billing");
  take(orders, a);
  take(billing, b);

  for (const char* secret : {"two", ""}) {
    auto mistaken = connect(server.hosts() + "/shared", 30s, secret);
    await([&] { return mistaken.connected(); });
    EXPECT_THAT(read(mistaken).error, HasSubstr("zookeeper_secret"));
    for (const QuorumView& seen : {view(orders), QuorumView{}}) {
      const ClaimResult result = send(mistaken, next_claim(seen, b));
      EXPECT_EQ(result.outcome, kLost);
      EXPECT_THAT(result.error, HasSubstr("zookeeper_secret"));
    }
  }

  const Record record = *view(orders).record;
  const std::string group = "/shared/baton/orders";
  for (const std::string& path : {group + "/locks/" + record.lock, group + "/record/" + record.incarnation,
                                  group + "/members", group, std::string("/shared/baton")})
    EXPECT_EQ(write(server, {{kDelete, path}}), zk::Code::kDenied) << path;
  EXPECT_EQ(view(orders).holder, a);

  // A group that gets a secret later is protected from then on.
  auto open = connect(server.hosts() + "/shared", 30s, "", "stock");
  take(open, a);
  auto closed = connect(server.hosts() + "/shared", 30s, "three", "stock");
  closed.advertise(b);
  await([&] { return closed.view() && !closed.view()->members.empty(); });
  EXPECT_EQ(write(server, {{kSet, "/shared/baton/stock/record", "x"}}), zk::Code::kDenied);
  take(closed, b);
}

TEST_F(ZooKeeperQuorumTest, SecretsChangeFromNoneToOneToAnotherAndBackWithoutADisconnection) {
  const test::ZooKeeper server;
  auto quorum = connect(server.hosts());
  quorum.advertise(a);
  take(quorum, a);
  quorum.observe([&] { EXPECT_TRUE(quorum.connected()); });
  const auto change_to = [&](const Secrets& secrets) {
    const auto verdict = std::make_shared<std::optional<std::string>>();
    quorum.change_secrets(secrets, [verdict](const std::string& error) { *verdict = error; });
    await([&] { return verdict->has_value(); });
    // The old session's lock ends only after the ACLs have changed.
    if ((*verdict)->empty()) await([&] { return !quorum.view()->holder; });
    take(quorum, a);
    return **verdict;
  };
  const auto admitted = [&] {
    std::vector<std::string> secrets;
    for (const char* secret : {"", "one", "two"}) {
      auto other = connect(server.hosts(), 30s, secret);
      const QuorumRead seen = read(other);
      if (!seen.view) continue;
      secrets.emplace_back(secret);
      EXPECT_THAT(seen.view->members, ElementsAre(a));
      EXPECT_EQ(answer_to<std::string>([&](const auto& done) { other.rehearse(*seen.view->record, done); }),
                "");
    }
    return secrets;
  };

  EXPECT_EQ(change_to({"one", ""}), "");
  EXPECT_THAT(admitted(), ElementsAre("", "one", "two"));
  EXPECT_EQ(change_to("one"), "");
  EXPECT_THAT(admitted(), ElementsAre("one"));
  EXPECT_EQ(list(server, "/baton/orders/record/" + quorum.view()->record->incarnation).code,
            zk::Code::kDenied);
  EXPECT_THAT(change_to("two"), HasSubstr("ha.old_zookeeper_secret"));
  EXPECT_EQ(quorum.secrets().current, "one");
  EXPECT_EQ(change_to({"two", "one"}), "");
  EXPECT_THAT(admitted(), ElementsAre("one", "two"));
  EXPECT_EQ(change_to("two"), "");
  EXPECT_THAT(admitted(), ElementsAre("two"));
  EXPECT_EQ(change_to({"", "two"}), "");
  EXPECT_THAT(admitted(), ElementsAre("", "one", "two"));
}

TEST_F(ZooKeeperQuorumTest, TheFolderAboveTheGroupPassesToTheNewSecretToo) {
  const test::ZooKeeper server;
  for (const Secrets& secrets : {Secrets{"one"}, Secrets{"two", "one"}, Secrets{"two"}}) {
    auto quorum = connect(server.hosts(), 30s, secrets);
    quorum.advertise(a);
    await([&] { return quorum.view() && !quorum.view()->members.empty(); });
    take(quorum, a);
  }
  ASSERT_EQ(write(server, {{zk::Step::Kind::kCreate, "/baton/other"}}), zk::Code::kOk);
  for (const auto& [secret, code] : {std::pair{"one", zk::Code::kDenied}, {"two", zk::Code::kOk}}) {
    const auto remove = [](auto& session, const auto& done) {
      session.write({{zk::Step::Kind::kDelete, "/baton/other"}}, done);
    };
    EXPECT_EQ(as_outsider(server, remove, secret).code, code);
  }
}

TEST_F(ZooKeeperQuorumTest, ARehearsalChangesNothingAndFindsWhatWouldStopAClaim) {
  using enum zk::Step::Kind;
  const test::ZooKeeper server;
  auto quorum = connect(server.hosts());
  take(quorum, a);
  const QuorumView before = view(quorum);
  const Record& record = *before.record;
  const auto rehearse = [&](const Record& current) {
    return answer_to<std::string>([&](const auto& done) { quorum.rehearse(current, done); });
  };

  EXPECT_EQ(rehearse(record), "");
  const QuorumView after = view(quorum);
  EXPECT_EQ(after.record, record);
  EXPECT_EQ(after.znode_version, before.znode_version);
  EXPECT_THAT(list(server, "/baton/orders/locks").children, ElementsAre(record.lock));

  quorum.release(record.lock);
  view(quorum);
  ASSERT_EQ(write(server, {{kDelete, "/baton/orders/locks"}}), zk::Code::kOk);
  EXPECT_THAT(rehearse(record), HasSubstr("/baton/orders/locks"));
  EXPECT_EQ(rehearse(record), "");

  for (const auto& [path, permissions] :
       {std::pair{"/baton/orders/record", "rcda"}, std::pair{"/baton/orders/locks", "rwda"},
        std::pair{"/baton/orders/locks", "rwca"}}) {
    server.set_permissions(path, permissions);
    EXPECT_THAT(rehearse(record), HasSubstr("denies writes")) << path << " " << permissions;
    server.set_permissions(path, "rwcda");
  }
  EXPECT_EQ(rehearse(record), "");

  ASSERT_EQ(write(server, {{kDelete, "/baton/orders/record/" + record.incarnation}}), zk::Code::kOk);
  EXPECT_THAT(rehearse(record), HasSubstr(record.incarnation));
}

TEST_F(ZooKeeperQuorumTest, SaysWhyItCannotConnect) {
  // The resolver refuses an empty label without asking a server.
  auto unresolved = connect("no..name:2181");
  EXPECT_THAT(read(unresolved).error, HasSubstr("cannot resolve any ZooKeeper server in no..name:2181"));

  const std::string nobody = test::free_address().text();
  auto refused = connect(nobody);
  const ClaimResult result = send(refused, next_claim({}, a));
  EXPECT_EQ(result.outcome, kLost);
  EXPECT_THAT(result.error, HasSubstr("cannot reach ZooKeeper at " + nobody));
  EXPECT_FALSE(refused.connected());
}

TEST_F(ZooKeeperQuorumTest, TakesAnIpv6AddressInBracketsAndAName) {
  const test::ZooKeeper server;
  // This IPv6 address leads to the server's IPv4 one, so the machine needs no ::1.
  for (const char* host : {"[::ffff:127.0.0.1]", "localhost"}) {
    auto quorum = connect(fmt::format("{}:{}/chroot", host, server.address().port));
    take(quorum, a);
    EXPECT_EQ(view(quorum).holder, a) << host;
  }
}

TEST_F(ZooKeeperQuorumTest, SilentAndRefusingServersHoldUpNeitherTheFirstReadNorTheSecret) {
  const test::ZooKeeper server;
  auto owner = connect(server.hosts(), 30s, "secret");
  take(owner, a);
  test::Proxy silent(server.address());
  silent.stall();
  const std::string hosts =
      fmt::format("{},{},{}", silent.address().text(), test::free_address().text(), server.hosts());

  // The order of the servers is random. With this timeout the library alone would outwait the test.
  for (int run = 0; run < 8 || silent.connections_accepted() == 0; ++run) {
    auto quorum = connect(hosts, 3 * test::kPatience, "secret");
    await([&] { return quorum.connected(); });
    const QuorumRead first = read(quorum);
    ASSERT_TRUE(first.view) << first.error;
  }
}

TEST_F(ZooKeeperQuorumTest, DialsItsOnlyAddressAgainIfAConnectionStaysSilent) {
  const test::ZooKeeper server;
  test::Proxy silent(server.address());
  silent.stall();
  const test::Proxy balancer(std::vector{silent.address(), server.address()});
  auto quorum = connect(balancer.address().text(), 3 * test::kPatience);
  await([&] { return quorum.connected(); });
  EXPECT_GE(silent.connections_accepted(), 1);
}

TEST_F(ZooKeeperQuorumTest, ResumesItsSessionAtTheOtherOfTwoAddresses) {
  const test::ZooKeeper server;
  std::array proxies{test::Proxy(server.address()), test::Proxy(server.address())};
  proxies[1].cut();
  std::optional<ZooKeeperQuorum> held(
      std::in_place, loop,
      ZooKeeperOptions{proxies[0].address().text() + "," + proxies[1].address().text(), "orders", "",
                       test::kPatience});
  ZooKeeperQuorum& quorum = *held;
  take(quorum, a);

  for (std::size_t round = 0; round < 4; ++round) {
    test::Proxy& used = proxies.at(round % 2);
    proxies.at(1 - round % 2).heal();
    if (round < 2) {
      used.cut();
    } else {
      used.stall();
      used.disconnect();
    }
    await([&] { return !quorum.connected(); });
    ASSERT_TRUE(loop.run_until([&] { return quorum.connected(); }, test::kPatience / 2)) << round;
    used.disconnect();
  }

  // The lock goes when its session is closed, which shows that the session is still the first.
  auto witness = connect(server.hosts());
  EXPECT_EQ(view(witness).holder, a);
  held.reset();
  EXPECT_TRUE(loop.run_until([&] { return !witness.view()->holder; }, test::kPatience / 2));
}

TEST_F(ZooKeeperQuorumTest, ResumesItsSessionWhenEveryServerIsSlow) {
  const test::ZooKeeper server;
  std::array proxies{test::Proxy(server.address()), test::Proxy(server.address())};
  auto quorum = connect(proxies[0].address().text() + "," + proxies[1].address().text());
  take(quorum, a);
  // It wins only if the lock is still there, and no abandoned attempt has moved the session.
  const Claim claim = next_claim(view(quorum), b);
  for (test::Proxy& proxy : proxies) {
    proxy.delay(120ms);
    proxy.disconnect();
  }
  await([&] { return !quorum.connected(); });
  await([&] { return quorum.connected(); });
  EXPECT_EQ(send(quorum, claim).outcome, kWon);
}

TEST_F(ZooKeeperQuorumTest, KeepsItsLockIfAServerResumesTheSessionAndThenAnswersLate) {
  const test::ZooKeeper server;
  std::atomic<bool> stalled = false;
  test::Proxy slow(server.address());
  test::Proxy other(server.address());
  other.cut();
  auto quorum = connect(slow.address().text() + "," + other.address().text());
  take(quorum, a);
  auto witness = connect(server.hosts());
  ASSERT_EQ(view(witness).holder, a);

  slow.cut();
  await([&] { return !quorum.connected(); });
  // The server's first reply accepts the session.
  slow.when(
      test::Way::kFromTarget, [](std::string_view) { return true; },
      [&] {
        slow.stall(test::Way::kToTarget);
        stalled = true;
      });
  slow.heal();
  await([&] { return stalled.load(); });
  other.heal();

  const auto lock_is_gone = [&] { return witness.view() && !witness.view()->holder; };
  // Longer than both limits on an attempt that gets no answer.
  EXPECT_FALSE(loop.run_until(lock_is_gone, 1500ms));
  slow.heal();
  await([&] { return quorum.connected(); });
  EXPECT_FALSE(loop.run_until(lock_is_gone, 300ms));
}

TEST_F(ZooKeeperQuorumTest, ARejectionIsNamedAndNotTriedAgainAtOnce) {
  struct Case {
    const char* settings;
    const char* secret;
    const char* cause;
  };
  for (const auto& [settings, secret, cause] :
       {Case{"DigestAuthenticationProvider.enabled=false\n", "secret", "rejects digest authentication"},
        Case{"sessionRequireClientSASLAuth=true\n"
             "authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider\n",
             "secret", "Baton has no SASL"},
        Case{"enforce.auth.enabled=true\nenforce.auth.schemes=digest\n", "",
             "only if ha.zookeeper_secret is set"}}) {
    const test::ZooKeeper server(1, test::ZooKeeper::kDebiansClassPath, settings);
    const test::Proxy proxy(server.address());
    auto quorum = connect(proxy.address().text(), 30s, secret);
    test::wait_until(cause,
                     [&, wanted = cause] { return read(quorum).error.find(wanted) != std::string::npos; });

    // The library may dial again by itself before its handle is closed.
    const auto allowed = proxy.connections_accepted() + 2;
    EXPECT_FALSE(
        loop.run_until([&] { return quorum.connected() || proxy.connections_accepted() > allowed; }, 1s))
        << cause;
  }
}

}  // namespace
}  // namespace baton
