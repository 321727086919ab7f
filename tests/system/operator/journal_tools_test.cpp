#include <algorithm>
#include <nlohmann/json.hpp>

#include "journal/database.h"
#include "tests/support/stored_files.h"
#include "tests/system/pair/story.h"

namespace baton::test {
namespace {

std::string verdict(const Member& member) { return member.cli_json({"journal", "age"}).at("verdict"); }

TEST(JournalTools, VerifyReportsAMessageThatCannotBeDecodedBeforeAndAfterItIsSetAside) {
  Member member;
  member.start();
  send_all({member.amqp}, "orders", {"garbled", "kept"});
  member.kill();
  {
    journal::Database database(member.data_dir() / "journal", journal::Database::Mode::kWrite);
    journal::Database::Batch batch(database);
    database.scan(journal::Family::kMessages, "m", {}, [&](std::string_view key, std::string_view /*value*/) {
      batch.erase_single(journal::Family::kMessages, key);
      batch.put(journal::Family::kMessages, key, "\x09");
      return false;
    });
    batch.write(true);
    database.close();
  }
  const auto verified = [&] {
    return nlohmann::json::parse(member.cli({"journal", "verify", "--json"}).out);
  };
  EXPECT_EQ(verified().at("intact"), false);
  EXPECT_EQ(verified().at("unreadable"), 1);

  member.start();
  EXPECT_THAT(browse({member.amqp}), testing::ElementsAre("kept"));
  wait_until("the message is set aside", [&] { return verified().at("set_aside") == 1; });
  EXPECT_EQ(verified().at("intact"), true);
  EXPECT_THAT(member.log(), HasSubstr("of the queue 'orders' cannot be decoded"));
}

TEST(JournalTools, AnswerAlikeRunningOrStoppedAndChangeNothing) {
  Member member;
  EXPECT_TRUE(member.cli_json({"journal", "age"}).at("member_id").is_null());
  EXPECT_THAT(member.cli({"journal", "verify"}).err, HasSubstr("there is no journal"));
  EXPECT_FALSE(std::filesystem::exists(member.data_dir()));
  member.start();
  send_all({member.amqp}, "orders", {"kept"});

  const TempDir backups;
  const auto ask = [&](const std::string& backup) {
    EXPECT_EQ(member.cli({"journal", "backup", backups / backup}).status, 0);
    EXPECT_THAT(member.cli({"journal", "backup", backups / backup}).err, HasSubstr("is not empty"));
    return nlohmann::json{member.cli_json({"journal", "age"}), member.cli_json({"journal", "history"}),
                          member.cli_json({"journal", "verify"}),
                          member.cli_json({"journal", "saved", "list"})};
  };
  const auto running = ask("running");
  EXPECT_EQ(running[0].at("verdict"), "standalone");
  EXPECT_EQ(running[1].at(0).at("cause"), "standalone");
  EXPECT_EQ(running[2].at("intact"), true);
  for (const char* command : {"rejoin", "detach"}) {
    EXPECT_THAT(member.cli({"journal", command, "--yes"}).err, HasSubstr("Stop the member first"));
  }

  member.kill();
  const auto files = files_under(member.data_dir());
  EXPECT_EQ(ask("stopped"), running);
  EXPECT_EQ(member.cli({"journal", "detach"}).status, 2);
  EXPECT_EQ(member.cli({"journal", "rejoin"}, "no\n").status, 1);
  EXPECT_EQ(member.cli({"quorum", "force", "--yes"}).status, 2);
  EXPECT_TRUE(files_under(member.data_dir()) == files);

  for (const char* backup : {"running", "stopped"}) {
    member.set("data_dir", backups / backup).start();
    EXPECT_THAT(browse({member.amqp}), testing::ElementsAre("kept"));
    member.kill();
  }
}

TEST(JournalTools, AgeDoesNotCallAJournalEmptyThatItCouldNotRead) {
  const Member silent;
  const Member also_silent;
  const Outcome compared = run_baton({"journal", "age", silent.admin.text(), also_silent.admin.text()});
  EXPECT_EQ(compared.status, 3);
  EXPECT_THAT(compared.out, HasSubstr("The newest may be one that could not be read."));
}

TEST(JournalTools, AgeGivesEveryVerdictOfAGroup) {
  Pair pair({.session_timeout = 4s});
  EXPECT_EQ(verdict(pair.a), "empty");
  pair.start();
  EXPECT_EQ(verdict(pair.b), "current");
  EXPECT_EQ(run_baton({"journal", "age", pair.a.admin.text(), pair.b.admin.text()}).status, 0);
  const auto record = pair.b.cli_json({"quorum", "show"});
  EXPECT_EQ(record.at("lock").at("name"), "a");
  EXPECT_EQ(record.at("sequence"), pair.b.get("/api/quorum").at("sequence"));

  EXPECT_EQ(pair.b.stop(), 0);
  send_all({pair.a.amqp}, "orders", {"1"});
  EXPECT_EQ(verdict(pair.b), "stale");
  EXPECT_EQ(pair.b.cli({"journal", "age"}).status, 3);
  EXPECT_EQ(pair.a.cli_json({"journal", "history"}).back().at("cause"), "backup-lost");
  EXPECT_EQ(pair.a.stop(), 0);

  // Without ZooKeeper there is no verdict, but still a newest one.
  pair.zookeeper().wipe();
  const auto bare = nlohmann::json::parse(
      run_baton({"journal", "age", pair.b.data_dir(), pair.a.data_dir(), "--json"}).out);
  EXPECT_EQ(bare.at("newest"), pair.a.data_dir().string());
  const auto age = pair.a.cli_json({"journal", "age"});
  EXPECT_EQ(age.at("verdict"), "unknown");
  EXPECT_TRUE(age.at("quorum_sequence").is_null());

  pair.zookeeper().start();
  EXPECT_EQ(verdict(pair.a), "no-record");
  EXPECT_EQ(pair.b.cli({"quorum", "force", "--yes"}).status, 0);
  EXPECT_EQ(verdict(pair.a), "ahead");
  EXPECT_EQ(pair.a.cli({"journal", "rejoin", "--yes"}).status, 0);
  EXPECT_EQ(verdict(pair.a), "stale");
  EXPECT_NE(pair.a.cli_json({"journal", "age"}).at("member_id"), age.at("member_id"));
}

TEST(JournalTools, ForceRefusesBesideALiveMemberThatZooKeeperHasForgotten) {
  Pair pair;
  Member& idle = pair.add("c");
  idle.launch();
  pair.start();
  const std::uint64_t sequence = idle.wait_for("in-sync").sequence;
  EXPECT_EQ(idle.stop(), 0);
  wait_until("a has advanced without it", [&] { return pair.b.status().sequence > sequence; });
  pair.zookeeper().wipe();
  pair.zookeeper().start();
  EXPECT_THAT(idle.cli({"quorum", "force", "--yes"}).err, HasSubstr("a is live"));
  EXPECT_THAT(idle.cli({"quorum", "init", "--yes"}).err, HasSubstr("has been in the group"));
  EXPECT_FALSE(quorum_view(pair).record);
}

TEST(JournalTools, ACutTailCanBeListedAndSentElsewhere) {
  Pair pair({.proxied = true, .failure_timeout = kPatience});
  pair.start();
  send_all({pair.a.amqp}, "orders", {"replicated"});
  const std::uint64_t replicated = last_index(pair.a);
  pair.member_proxy(pair.a).stall();
  Process sender(
      {.arguments = {built_program("baton"), "send", "orders", "unreplicated", "--url", pair.a.url()}});
  wait_until("a has written it", [&] {
    const auto files = files_under(pair.a.data_dir() / "journal");
    return last_index(pair.a) > replicated && std::ranges::any_of(files, [](const auto& file) {
             return file.second.find("unreplicated") != std::string::npos;
           });
  });
  sender.kill();
  pair.a.kill();
  drop_and_heal(pair.member_proxy(pair.a));
  pair.b.wait_until_serving();
  pair.a.start();
  pair.a.wait_for("in-sync");

  EXPECT_EQ(pair.a.cli_json({"journal", "saved", "list"}).at(0).at("kind"), "cut");
  const auto shown = pair.a.cli_json({"journal", "saved", "show", "1"});
  ASSERT_EQ(shown.size(), 1);
  EXPECT_EQ(shown[0].at("address"), "orders");
  EXPECT_EQ(pair.a.cli_json({"journal", "saved", "show", "1", "--unshipped"}), shown);
  EXPECT_TRUE(pair.a.cli_json({"journal", "saved", "show", "1", "--address", "other"}).empty());
  EXPECT_THAT(pair.a.cli({"journal", "saved", "show", "2"}).err, HasSubstr("nothing under saved/"));
  EXPECT_EQ(
      pair.a.cli_json({"journal", "saved", "resend", "1", "--to", "found", "--url", pair.urls(), "--yes"})
          .at("sent"),
      1);
  EXPECT_THAT(drain({pair.b.amqp}, "found"), testing::ElementsAre("unreplicated"));
}

}  // namespace
}  // namespace baton::test
