#include <future>
#include <nlohmann/json.hpp>

#include "net/event_loop.h"
#include "net/link_dialer.h"
#include "replication/probe.h"
#include "tests/system/format/stored_pair.h"
#include "tests/system/pair/story.h"

// Raising the feature level among members of this release. scripts/upgrade-test does it with the first
// release.
namespace baton::test {
namespace {

int format_of(const std::filesystem::path& data_dir) {
  return std::stoi(
      read_file(data_dir / "journal/FORMAT").substr(std::string_view("baton journal format ").size()));
}

nlohmann::json upgrade_of(const Member& member) { return member.get("/api/status").at("upgrade"); }

void wait_until_due(const Member& live) {
  wait_until("the upgrade is due", [&] { return upgrade_of(live).at("due") == true; });
}

// A member of the group whose program reads only level 1.
class OldMember {
 public:
  explicit OldMember(const std::string& name = "old")
      : identity_{"orders", name, MemberId::random(), JournalId::random(), FeatureLevel::k1} {}

  // Asks the live member for its status, and keeps the link.
  message::PeerStatus ask(const Member& live) {
    std::optional<ProbeAnswer> answer;
    const Handle asking = probe(loop_, dialer_, live.member, {.group = "orders"}, kPatience,
                                [&](ProbeAnswer given, std::unique_ptr<net::Link> link) {
                                  answer = std::move(given);
                                  link_ = std::move(link);
                                });
    EXPECT_TRUE(loop_.run_until([&] { return answer.has_value(); }, kPatience));
    return answer.value().status.value();
  }

  // Asks to follow, whatever the status said, and returns the first frame that comes.
  message::Message follow() {
    std::optional<message::Message> first;
    link_->receive({[&](std::string_view frame) {
                      if (!first) first = message::decode(frame);
                    },
                    [](const std::string& /*cause*/) {}});
    link_->send(message::encode(message::Follow{{.marks = {identity_.member_id}}, false, 10s}));
    EXPECT_TRUE(loop_.run_until([&] { return first.has_value(); }, kPatience));
    link_.reset();
    return first.value();
  }

 private:
  const net::Identity identity_;
  net::EventLoop loop_;
  net::LinkDialer dialer_{
      loop_, {[this] { return identity_; }, std::make_shared<net::LinkSecrets>("shared by the group")}};
  std::unique_ptr<net::Link> link_;
};

TEST(Upgrade, ANewGroupStartsAtTheHighestLevel) {
  Pair pair;
  pair.start();
  for (const Member* member : pair.members()) {
    EXPECT_EQ(member->get("/api/status").at("feature_level"), 2);
    EXPECT_TRUE(upgrade_of(*member).is_null());
    EXPECT_EQ(format_of(member->data_dir()), 2);
  }
  EXPECT_EQ(pair.b.cli_json({"upgrade", "status"}).at("roster").size(), 2);
  EXPECT_THAT(pair.b.cli({"upgrade", "finish", "--yes"}).out, HasSubstr("already"));
}

TEST(Upgrade, OnlyTheCommandRaisesTheLevelAndItWorksThroughTheBackup) {
  StoredPair pair;
  pair.start();
  Producer producer(pair.amqp_addresses(), {.address = "load"});
  wait_until_due(pair.a);
  EXPECT_THAT(pair.a.cli({"status"}).out, HasSubstr("baton upgrade finish"));
  EXPECT_EQ(pair.b.cli({"upgrade", "finish"}).status, 2);
  producer.wait_for_more();
  EXPECT_EQ(format_of(pair.a.data_dir()), 1);
  EXPECT_EQ(format_of(pair.b.data_dir()), 1);

  const nlohmann::json raised{{"feature_level", 2}, {"previous_feature_level", 1}};
  EXPECT_EQ(pair.b.cli_json({"upgrade", "finish", "--yes"}), raised);
  pair.a.kill();
  EXPECT_EQ(format_of(pair.a.data_dir()), 2);
  EXPECT_EQ(format_of(pair.b.data_dir()), 2);
  EXPECT_THAT(pair.a.log(), HasSubstr("POST /api/upgrade/finish"));
  producer.wait_for_more();
  producer.finish();
  EXPECT_EQ(pair.b.get("/api/status").at("feature_level"), 2);
  EXPECT_TRUE(producer.check(drain({pair.b.amqp}, "load")));
}

TEST(Upgrade, ARaiseThatNeverReachedTheBackupIsUndoneByTheFailover) {
  StoredPair pair({.proxied = true, .failure_timeout = 60s});
  pair.start();
  wait_until_due(pair.a);
  // The header row's key and its two-byte value, which starts with the level. Each follows its length.
  const Tripwire raise(pair.member_proxy(pair.a), Way::kFromTarget, [](std::string_view piece) {
    return piece.find("\2qa\2\2") != std::string_view::npos;
  });
  const std::vector<std::string> finish{"upgrade", "finish", "--yes", "--admin", pair.a.admin.text()};
  auto command = std::async(std::launch::async, [&finish] { return run_baton(finish); });
  raise.wait();
  wait_until("the live member has rewritten FORMAT", [&] { return format_of(pair.a.data_dir()) == 2; });
  pair.a.kill();
  EXPECT_EQ(command.get().status, 1);
  drop_and_heal(pair.member_proxy(pair.a));

  pair.b.wait_until_serving();
  pair.a.start();
  pair.wait_until_in_sync();
  for (const Member* member : pair.members()) {
    EXPECT_EQ(member->get("/api/status").at("feature_level"), 1);
    EXPECT_EQ(format_of(member->data_dir()), 1);
  }
  wait_until_due(pair.b);
}

TEST(Upgrade, AMemberThatWasDownDuringTheRaiseCatchesUp) {
  StoredPair pair;
  pair.start();
  wait_until_due(pair.a);
  pair.b.stop();
  // The roster outlives the process that wrote it.
  pair.a.kill();
  pair.a.start();
  pair.a.wait_until_serving();
  wait_until_due(pair.a);
  EXPECT_EQ(pair.a.cli({"upgrade", "finish", "--yes"}).status, 0);
  EXPECT_EQ(format_of(pair.b.data_dir()), 1);
  pair.b.start();
  pair.wait_until_in_sync();
  EXPECT_EQ(format_of(pair.b.data_dir()), 2);
}

TEST(Upgrade, APeerThatNeverAnsweredBlocksItUntilItIsForgotten) {
  StoredPair pair;
  pair.a.start();
  pair.a.wait_until_serving();
  const std::string peer = pair.b.member.text();
  wait_until("the status names the peer",
             [&] { return upgrade_of(pair.a).at("blocked_by") == nlohmann::json{peer}; });
  const Outcome refused = pair.a.cli({"upgrade", "finish", "--yes"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr(peer + " is not known to read level 2"));
  EXPECT_THAT(pair.a.cli({"member", "forget", "nobody", "--yes"}).err, HasSubstr("no member 'nobody'"));
  EXPECT_THAT(pair.a.cli({"member", "forget", "a", "--yes"}).err, HasSubstr("a is live"));

  EXPECT_EQ(pair.a.cli({"member", "forget", peer, "--yes"}).status, 0);
  pair.a.kill();
  pair.a.start();
  pair.a.wait_until_serving();
  wait_until_due(pair.a);
  EXPECT_EQ(pair.a.cli({"upgrade", "finish", "--yes"}).status, 0);

  pair.b.start();
  pair.wait_until_in_sync();
  EXPECT_EQ(pair.b.cli_json({"upgrade", "status"}).at("roster").at(1).at("name"), "b");
  EXPECT_THAT(pair.a.cli({"member", "forget", "b", "--yes"}).err, HasSubstr("b is following"));
}

TEST(Upgrade, AnOldMemberWithTheLiveOnesNameStillBlocksItAfterARestart) {
  StoredPair pair;
  pair.start();
  wait_until_due(pair.a);
  pair.b.stop();
  OldMember namesake("a");
  wait_until("the live member takes a follower", [&] { return namesake.ask(pair.a).accepting; });
  EXPECT_EQ(upgrade_of(pair.a).at("blocked_by"), nlohmann::json{"a"});

  pair.a.stop();
  pair.a.start();
  pair.a.wait_until_serving();

  EXPECT_EQ(upgrade_of(pair.a).at("blocked_by"), nlohmann::json{"a"});
}

TEST(Upgrade, AnOldMemberBlocksItAndIsRefusedBeforeAnyDataOnceItIsForgotten) {
  StoredPair pair;
  pair.start();
  wait_until_due(pair.a);
  pair.b.stop();
  OldMember old;
  wait_until("the live member takes a follower", [&] { return old.ask(pair.a).accepting; });
  EXPECT_EQ(upgrade_of(pair.a).at("blocked_by"), nlohmann::json{"old"});
  EXPECT_EQ(pair.a.cli({"member", "forget", "old", "--yes"}).status, 0);
  // It was told that it may follow, and asks for that only after the raise.
  EXPECT_EQ(pair.a.cli({"upgrade", "finish", "--yes"}).status, 0);
  EXPECT_TRUE(std::holds_alternative<message::Goodbye>(old.follow()));

  wait_until("the live member warns", [&] {
    const message::PeerStatus status = old.ask(pair.a);
    EXPECT_FALSE(status.accepting);
    EXPECT_THAT(status.follower, HasSubstr("feature level 2"));
    return pair.a.get("/api/status").at("warning").dump().find("old is refused") != std::string::npos;
  });
  wait_until("the warning ends", [&] { return pair.a.get("/api/status").at("warning").is_null(); });
}

}  // namespace
}  // namespace baton::test
