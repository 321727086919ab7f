#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "config/users.h"
#include "journal/files.h"
#include "tests/support/certificates.h"
#include "tests/support/group.h"
#include "tests/support/http.h"
#include "tests/support/small_disk.h"
#include "tests/support/socket.h"
#include "tests/support/stored_files.h"
#include "tests/support/workload.h"

namespace baton::test {
namespace {

using testing::HasSubstr;

// More than the sockets between a member and a caller hold.
void fill_journal(Member& member) {
  member.start();
  Producer({member.amqp}, {.count = 48, .size = kMiB, .pause = 0ms}).finish();
}

bool has_staged_files(const Member& member) {
  return !journal::names_in(member.data_dir() / "staging").empty();
}

Socket begin_archive(const Member& member) {
  Socket caller = Socket::connect(member.admin);
  EXPECT_TRUE(caller.write("POST /api/journal/archive HTTP/1.1\r\nHost: localhost\r\n\r\n"));
  EXPECT_THAT(caller.read(kPatience).value_or(""), HasSubstr("content-type: application/x-tar"));
  return caller;
}

TEST(Archive, GoesFromARunningOrStoppedMemberIntoAnother) {
  Member member;
  Authority authority;
  const net::TlsFiles files = authority.issue();
  config::save_users(member.folder() / "users.toml",
                     {{"root", {config::hash_password("pw"), config::Rights::all()}},
                      {"ann", {config::hash_password("pw")}}});
  write_file(member.folder() / "password", "pw");
  member.set("tls.admin.certificate_file", files.certificate).set("tls.admin.key_file", files.key);
  member.set("tls.admin.ca_file", authority.file()).set("security.users_file", "users.toml");
  member.set_toml("security.allow_anonymous", R"(["amqp"])").launch();
  const std::vector<std::string> bodies = numbered("m", 100);
  send_all({member.amqp}, "orders", bodies);
  const auto back_up_as = [&](const std::string& user) {
    return member.cli(
        {"journal", "backup", "-", "--user", user, "--password-file", member.folder() / "password"});
  };
  const Outcome refused = back_up_as("ann");
  EXPECT_THAT(refused.err, HasSubstr("needs the right to administer"));
  EXPECT_EQ(refused.out, "");
  const Outcome running = back_up_as("root");
  ASSERT_EQ(running.status, 0) << running.err;
  wait_until("the snapshot is gone", [&] { return !has_staged_files(member); });
  EXPECT_THAT(member.log(),
              HasSubstr(fmt::format("POST /api/journal/archive -> done bytes={}", running.out.size())));
  EXPECT_THAT(member.cli({"journal", "restore", "-", "--yes"}, running.out).err,
              HasSubstr("Stop the member first"));
  EXPECT_THAT(member.cli({"journal", "restore", "-"}, running.out).err, HasSubstr("Stop the member first"));

  member.kill();
  const auto before = files_under(member.data_dir());
  const Outcome stopped = member.cli({"journal", "backup", "-"});
  ASSERT_EQ(stopped.status, 0) << stopped.err;
  EXPECT_EQ(member.cli({"journal", "restore", "-"}, running.out).status, 2);
  EXPECT_TRUE(files_under(member.data_dir()) == before);

  for (const std::string& archive : {running.out, stopped.out}) {
    Member other;
    const Outcome restored = other.cli({"journal", "restore", "-"}, archive);
    ASSERT_EQ(restored.status, 0) << restored;
    other.start();
    EXPECT_EQ(drain({other.amqp}), bodies);
  }
}

TEST(Archive, FromTheBackupPutsAGroupBackInTime) {
  Pair pair;
  pair.start();
  send_all({pair.a.amqp}, "orders", {"1", "2"});
  const TempDir folder;
  write_file(folder / "monday.tar", pair.b.cli({"journal", "backup", "-"}).out);
  send_all({pair.a.amqp}, "orders", {"after the backup"});
  pair.b.stop();
  pair.a.stop();

  const nlohmann::json restored = pair.a.cli_json({"journal", "restore", folder / "monday.tar", "--yes"});
  EXPECT_TRUE(std::filesystem::exists(restored.at("saved").get<std::string>()));
  EXPECT_EQ(pair.a.cli_json({"journal", "age"}).at("verdict"), "stale");
  ASSERT_EQ(pair.a.cli({"quorum", "force", "--yes"}).status, 0);
  pair.start();
  pair.a.kill();
  EXPECT_THAT(drain({pair.b.amqp}), testing::ElementsAre("1", "2"));
}

TEST(Archive, CallersThatGoLeaveNothingAndOneThatIsCutOffFails) {
  Member member;
  fill_journal(member);
  {
    const Socket first = begin_archive(member);
    const Socket second = begin_archive(member);
    EXPECT_TRUE(has_staged_files(member));
    EXPECT_THAT(member.cli({"journal", "backup", "-"}).err, HasSubstr("being sent already"));
    EXPECT_EQ(member.cli({"journal", "verify"}).status, 0);
  }
  wait_until("the snapshots are gone", [&] { return !has_staged_files(member); });
  EXPECT_THAT(member.log(),
              HasSubstr(R"(archive -> failed status=500 error=FAILED message="the caller has gone")"));
  EXPECT_THAT(member.cli({"journal", "backup", member.data_dir() / "staging/snapshot-1"}).err,
              HasSubstr("cannot go inside"));

  Proxy proxy(member.admin);
  int pieces = 0;
  proxy.when(Way::kFromTarget, [&](std::string_view) { return ++pieces == 20; }, [&] { proxy.cut(); });
  const Outcome cut = run_baton({"journal", "backup", "-", "--admin", proxy.address().text()});
  EXPECT_EQ(cut.status, 1);
  EXPECT_THAT(cut.err, HasSubstr("the output is cut short"));
  EXPECT_THAT(Member().cli({"journal", "restore", "-"}, cut.out).err, HasSubstr("the archive is cut short"));

  wait_until("the snapshot is gone", [&] { return !has_staged_files(member); });
  const Socket stalled = begin_archive(member);
  EXPECT_EQ(member.stop(), 0);
  EXPECT_FALSE(has_staged_files(member));
}

TEST(Archive, OfADamagedJournalFailsBeforeItsFirstByte) {
  Member member;
  fill_journal(member);
  flip_bit(largest_file(member.data_dir(), ".body"), 3 * kMiB);
  for (const bool running : {true, false}) {
    const Outcome outcome = member.cli({"journal", "backup", "-"});
    EXPECT_THAT(outcome.err, HasSubstr("is damaged"));
    EXPECT_EQ(outcome.out.size(), 0);
    if (running) member.kill();
  }
}

TEST(Archive, IsGivenUpWhenTheDiskFills) {
  if (!SmallDisk::available()) GTEST_SKIP() << SmallDisk::kUnavailable;
  const TempDir folder;
  const SmallDisk disk(folder / "data", 512 * kMiB);
  Member member;
  member.set("data_dir", folder / "data").set("limits.min_free_disk", "1MiB");
  fill_journal(member);
  const Socket caller = begin_archive(member);
  wait_until("the snapshot is gone", [&] {
    std::filesystem::remove(folder / "data/disk.reserve");
    disk.fill();
    return journal::names_in(folder / "data/staging").empty();
  });
  EXPECT_LT(caller.read_to_end(kPatience).value().size(), 48 * kMiB);
  EXPECT_THAT(member.log(), HasSubstr("the snapshot was given up, because the disk is full"));
}

}  // namespace
}  // namespace baton::test
