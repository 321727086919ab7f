#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "net/event_loop.h"
#include "net/http.h"
#include "tests/support/group.h"
#include "tests/support/ports.h"

namespace baton::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// What `baton status` prints for a member that gives this answer.
Outcome status_printed_for(const nlohmann::json& answer) {
  net::EventLoop loop;
  const net::HttpServer server(loop, free_address(), nullptr,
                               [&](const std::shared_ptr<net::HttpExchange>& exchange) {
                                 exchange->respond({200, {}, answer.dump()});
                               });
  Process status({{built_program("baton"), "status", "--admin", server.address().text()}});
  EXPECT_TRUE(loop.run_until([&] { return !status.running(); }, kPatience));
  return {status.wait(), status.out(), status.err()};
}

TEST(StatusCommand, ListsProblemsAndKeepsAMissingMembersPosition) {
  Pair pair;
  const Address core = free_address();
  pair.a.set("listen.core", core.text());
  pair.start();
  std::string shown;
  const auto shows = [&](const std::string& pattern) {
    shown = pair.a.cli({"status"}).out;
    return testing::Value(shown, ContainsRegex(pattern));
  };
  ASSERT_TRUE(eventually([&] { return shows("Problems +none.*\nb +in-sync +- +[0-9]+ +[0-9]+ +current"); }))
      << shown;
  EXPECT_THAT(shown, ContainsRegex("\na +live +held .* " + core.text()));

  pair.b.stop();
  ASSERT_TRUE(eventually([&] {
    return shows("\nb +missing, was [a-z-]+ +- +[0-9]+ +[0-9]+ +stale.*\nRemedy");
  })) << shown;
  nlohmann::json answer = pair.a.get("/api/status");
  const auto problem = [](const char* severity, const nlohmann::json& member, const char* cause) {
    return nlohmann::json{
        {"severity", severity}, {"member", member}, {"cause", cause}, {"remedy", "Mend it."}};
  };
  answer["warning"] = "It leaks.";
  answer["problems"] = {problem("critical", nullptr, "It burns."), problem("warning", "a", "It leaks.")};
  shown = status_printed_for(answer).out;
  EXPECT_THAT(
      shown,
      testing::EndsWith(
          "Critical  It burns.\nRemedy    Mend it.\n\nWarning   Member a: It leaks.\nRemedy    Mend it.\n"));
  EXPECT_EQ(shown.find("It leaks."), shown.rfind("It leaks."));

  // An older member has neither field.
  answer.erase("problems");
  answer.erase("reports");
  const Outcome older = status_printed_for(answer);
  EXPECT_THAT(older.out, ContainsRegex("Warning +It leaks.*\na +live +held +127")) << older;
  EXPECT_THAT(older.out, Not(HasSubstr("Problems")));
}

TEST(StatusCommand, AllGroupsListsWhatTheAclsAllowAndCountsTheRest) {
  const auto zookeeper = std::make_shared<ZooKeeper>();
  const std::vector<std::string> anonymous{"status", "--all-groups", "--zookeeper", zookeeper->hosts()};
  EXPECT_THAT(run_baton(anonymous).out, HasSubstr("There is no group"));
  Group open({.name = "open", .zookeeper = zookeeper});
  Group closed({.name = "closed", .zookeeper = zookeeper});
  Member& a = open.add("a", "primary");
  Member& b = closed.add("b", "primary").set("ha.zookeeper_secret", "only for the closed group");
  for (Member* member : {&a, &b}) member->start();
  for (Member* member : {&a, &b}) member->wait_until_serving();

  const Outcome asked = run_baton({"status", "--all-groups", "--admin", b.admin.text()});
  EXPECT_THAT(asked.out, ContainsRegex("\nopen +live +a +" + a.admin.text() + " +a +1 .*1 group is hidden"))
      << asked;
  EXPECT_THAT(asked.out, Not(HasSubstr("closed")));
  EXPECT_EQ(run_baton(anonymous).out, asked.out);
  write_file(a.folder() / "secret", "only for the closed group\r\n");
  EXPECT_EQ(
      a.cli_json({"status", "--all-groups", "--zookeeper-secret-file", a.folder() / "secret"}).at("hidden"),
      0);

  a.stop();
  const nlohmann::json both = b.cli_json({"status", "--all-groups"});
  EXPECT_EQ(both.at("hidden"), 0);
  EXPECT_EQ(both.at("groups").at(0).at("lock").at("name"), "b");
  EXPECT_EQ(both.at("groups").at(1).at("state"), "not-live");
  zookeeper->set_permissions("/baton/open/record", "a");
  EXPECT_THAT(b.cli({"status", "--all-groups"}).out,
              ContainsRegex("\nclosed +live.*\nopen +unreadable.*denies access"));

  zookeeper->stop();
  const Outcome away = b.cli({"status", "--all-groups", "--timeout", "300ms"});
  EXPECT_EQ(away.status, 1);
  EXPECT_THAT(away.err, HasSubstr("cannot reach ZooKeeper"));
}

}  // namespace
}  // namespace baton::test
