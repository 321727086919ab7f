#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/example.h"
#include "tests/support/http.h"
#include "tests/system/operator/runbook_page.h"
#include "tests/system/site/two_sites.h"

namespace baton::test {
namespace {

using SiteShape = TwoSites::Shape;

void expect_done(const Member& member, std::vector<std::string> arguments) {
  const Outcome outcome = member.cli(std::move(arguments));
  EXPECT_EQ(outcome.status, 0) << outcome;
}

void expect_refusal(const Member& member, std::vector<std::string> arguments, const std::string& part) {
  const Outcome outcome = member.cli(std::move(arguments));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr(part));
}

// Until the standby has all that the live member has committed by now.
void wait_until_shipped(const TwoSites::Site& source) {
  const Member& live = TwoSites::live_of(source);
  wait_until("the source shows no lag", [&] { return site_of(live).at("lag_entries") == 0; });
}

// A standby shows no lag a moment before the source has heard of that.
void wait_until_close(const TwoSites::Site& source) {
  const Member& live = TwoSites::live_of(source);
  wait_until("the source shows little lag", [&] {
    const nlohmann::json lag = site_of(live).at("lag_seconds");
    return lag.is_number() && lag < 0.2;
  });
}

TEST(StandbySite, ASwitchoverLosesAndRepeatsNothingWhateverEachSiteIs) {
  for (const auto& [east, west] :
       {std::pair{SiteShape::kPair, SiteShape::kStandalone}, {SiteShape::kStandalone, SiteShape::kPair}}) {
    TwoSites sites(east, west);
    sites.start();
    for (Proxy& proxy : sites.proxies) proxy.delay(10ms);
    Producer producer(sites.amqp_addresses(), {.resend = false});
    for (const Member* asked :
         {sites.west.back(), sites.west.back(), sites.east.back(), sites.east.front()}) {
      producer.wait_for_more();
      const auto epoch = site_of(*asked).at("epoch").get<int>();
      wait_until_close(epoch % 2 == 1 ? sites.east : sites.west);
      expect_done(*asked, {"site", "switchover"});
      const auto& serving = epoch % 2 == 1 ? sites.west : sites.east;
      EXPECT_EQ(site_of(TwoSites::live_of(serving)).at("epoch"), epoch + 1);
      TwoSites::wait_until_standing_by(epoch % 2 == 1 ? sites.east : sites.west);
    }
    producer.wait_for_more();
    producer.finish();
    EXPECT_TRUE(producer.check(drain(sites.amqp_addresses())));
  }
}

TEST(StandbySite, ItIsSeededThroughABreakAndStaysCurrentThroughAFailover) {
  TwoSites sites(SiteShape::kPair, SiteShape::kStandalone);
  for (Member* member : sites.east)
    member->set("journal.log_retention", "16KiB").set("journal.checkpoint_rate", "8MiB");
  TwoSites::start(sites.east);
  Member& live = TwoSites::live_of(sites.east);
  Producer backlog(sites.amqp_addresses(), {.count = 3000, .window = 200, .size = 8 * kKiB, .pause = 0ms});
  backlog.finish();

  Member& standby = *sites.west.front();
  standby.start();
  wait_until("a part of the checkpoint has come", [&] {
    return standby.get("/api/status").value("/partner/checkpoint/done_bytes"_json_pointer, 0) > 0;
  });
  sites.cut();
  sites.heal();
  TwoSites::wait_until_standing_by(sites.west);
  EXPECT_THAT(live.log(), HasSubstr("Resuming the checkpoint for west-a"));

  live.kill();
  send_all(sites.amqp_addresses(), "orders", {"after the failover"});
  wait_until_shipped(sites.east);
  sites.east.back()->kill();
  expect_done(standby, {"site", "promote", "--yes"});
  const auto bodies = drain({standby.amqp});
  EXPECT_TRUE(backlog.check(bodies));
  EXPECT_EQ(bodies.back(), "after the failover");
}

TEST(StandbySite, ItsLagShowsAtBothEndsAndNobodyWaitsForIt) {
  TwoSites sites(SiteShape::kStandalone, SiteShape::kStandalone);
  sites.start();
  Member& source = *sites.east.front();
  Member& standby = *sites.west.front();
  EXPECT_EQ(site_of(source).at("serving"), true);
  EXPECT_EQ(site_of(standby).at("serving"), false);
  EXPECT_THAT(standby.cli({"status"}).out,
              testing::AllOf(HasSubstr("standalone"), HasSubstr("west (standby)")));
  EXPECT_EQ(standby.cli_json({"journal", "age"}).at("verdict"), "standby");

  standby.freeze();
  send_all({source.amqp}, "orders", numbered("m", 10));
  wait_until("the source shows the lag", [&] { return site_of(source).at("lag_seconds") > 1.1; });
  EXPECT_GT(site_of(source).at("lag_entries"), 0);
  expect_refusal(source, {"site", "switchover"}, "site west is behind");
  sites.cut();
  standby.thaw();
  wait_until("the standby shows the lag", [&] {
    return site_of(standby).at("connected") == false && site_of(standby).at("lag_seconds") > 0;
  });
  for (const Member* member : {&source, &standby}) {
    wait_until("the link has ended", [&] { return site_of(*member).at("connected") == false; });
    EXPECT_THAT(http_get(member->admin, "/metrics").body, HasSubstr("\nbaton_site_lag_seconds{"));
    EXPECT_THAT(member->cli({"site", "status"}).out, HasSubstr("no link between the sites"));
  }
  expect_refusal(source, {"site", "switchover"}, "is away");
  sites.heal();
  wait_until_shipped(sites.east);
}

TEST(StandbySite, APromotedSiteHoldsTheSourcesWholeState) {
  TwoSites sites(SiteShape::kStandalone, SiteShape::kStandalone);
  Member far("far");
  Member& source = *sites.east.front();
  Member& standby = *sites.west.front();
  sites.start();
  expect_done(source, {"queue", "create", "news::reader", "--topic", "--max-deliveries", "7"});
  expect_done(source, {"gateway", "create", "out", "--receiver", far.gateway.text(), "--address", "news"});
  far.start();
  expect_done(far, {"queue", "create", "news::copy", "--topic"});
  send_all({source.amqp}, "news", {"sent on"});
  wait_until("the gateway has sent it", [&] { return source.get("/api/gateways/out").at("backlog") == 0; });
  EXPECT_EQ(far.stop(), 0);
  send_all({source.amqp}, "news", {"in the backlog"});
  send_all({source.amqp}, "orders", {"consumed"});
  drain({source.amqp});
  expect_done(source, {"send", "orders", "once", "--duplicate-id", "x", "--url", source.url()});
  expect_done(source, {"send", "later", "scheduled", "--delay", "1h", "--url", source.url()});
  wait_until_shipped(sites.east);

  source.kill();
  expect_done(standby, {"site", "promote", "--yes"});
  expect_done(standby, {"send", "orders", "twice", "--duplicate-id", "x", "--url", standby.url()});
  EXPECT_THAT(drain({standby.amqp}), testing::ElementsAre("once"));
  EXPECT_EQ(standby.get("/api/queues/later").at("scheduled"), 1);
  EXPECT_EQ(standby.get("/api/queues/news::reader").at("policy").at("max_deliveries"), 7);
  send_all({standby.amqp}, "news", {"after the promotion"});
  far.start();
  wait_until("the gateway has sent the rest",
             [&] { return standby.get("/api/gateways/out").at("backlog") == 0; });
  for (const auto& [member, name] : {std::pair{&standby, "news::reader"}, {&far, "news::copy"}})
    EXPECT_THAT(drain({member->amqp}, name),
                testing::ElementsAre("sent on", "in the backlog", "after the promotion"));
}

TEST(StandbySite, WrongCommandsNameTheRightOne) {
  TwoSites sites;
  sites.start();
  Member& source = *sites.east.back();
  Member& standby = *sites.west.back();
  expect_refusal(standby, {"site", "promote", "--yes"},
                 "answers as live at the other site. Run `baton site switchover`");
  expect_refusal(source, {"site", "promote", "--yes"}, "is the serving one already");
  expect_refusal(source, {"site", "follow"}, "`baton site switchover`");
  expect_done(standby, {"site", "follow"});
  EXPECT_EQ(standby.stop(), 0);
  for (const char* command : {"force", "init"})
    expect_refusal(standby, {"quorum", command, "--yes"}, "`baton site promote`");

  TwoSites::kill(sites.east);
  expect_refusal(*sites.west.front(), {"site", "switchover"}, "run `baton site promote`");
  standby.set("ha.site.name", "north").start();
  standby.wait_for_reason("the record that it finds is that of site west");

  Member plain;
  plain.start();
  expect_refusal(plain, {"site", "status"}, "no [ha.site]");
}

TEST(StandbySite, AForeignJournalIsFollowedOnlyAfterARejoin) {
  TwoSites sites(SiteShape::kStandalone, SiteShape::kStandalone);
  Member& source = *sites.east.front();
  Member& other = *sites.west.front();
  other.unset("ha.site.start_as_standby");
  sites.cut();
  for (Member* member : {&source, &other}) {
    member->start();
    send_all({member->amqp}, "orders", {member->name});
  }
  sites.heal();
  wait_until("it warns", [&] { return !other.get("/api/status").at("warning").is_null(); });
  expect_refusal(other, {"site", "follow"}, "`baton journal rejoin`");

  EXPECT_EQ(other.stop(), 0);
  expect_done(other, {"journal", "rejoin", "--yes"});
  other.start();
  expect_done(other, {"site", "follow"});
  TwoSites::wait_until_standing_by(sites.west);
  wait_until_close(sites.east);
  expect_done(other, {"site", "switchover"});
  EXPECT_THAT(drain({other.amqp}), testing::ElementsAre("east-a"));
}

TEST(StandbySite, ASiteThatIsRebuiltFromNothingBecomesTheStandby) {
  TwoSites sites(SiteShape::kStandalone, SiteShape::kStandalone);
  sites.start();
  send_all(sites.amqp_addresses(), "orders", {"kept"});
  wait_until_shipped(sites.east);
  Member& lost = *sites.east.front();
  lost.kill();
  std::filesystem::remove_all(lost.data_dir());
  lost.start();
  lost.wait_for_reason("Neither this site nor site west serves");
  expect_refusal(lost, {"site", "promote", "--yes"}, "has a whole copy");
  expect_done(*sites.west.front(), {"site", "promote", "--yes"});
  TwoSites::wait_until_standing_by(sites.east);
  EXPECT_THAT(drain(sites.amqp_addresses()), testing::ElementsAre("kept"));
}

TEST(StandbySite, TheExampleRuns) {
  const TempDir folder;
  std::map<std::string, Address> moved;
  const auto east = serve_example("standby-site/east.toml", folder, moved);
  const auto west = serve_example("standby-site/west.toml", folder, moved);
  send_all({moved.at("127.0.0.1:5672")}, "orders", {"hello"});
  ASSERT_EQ(run_baton({"status", "--wait", "ready", "--config", folder / "west.toml"}).status, 0);
  wait_until("west has caught up", [&] {
    return nlohmann::json::parse(
               run_baton({"site", "status", "--json", "--config", folder / "east.toml"}).out)
               .at("lag_entries") == 0;
  });
  ASSERT_EQ(run_baton({"site", "switchover", "--config", folder / "west.toml"}).status, 0);
  EXPECT_THAT(drain({moved.at("127.0.0.1:5692")}), testing::ElementsAre("hello"));
}

class SiteRunbook : public RunbookPage {
 protected:
  [[nodiscard]] std::map<std::string, std::string> names() const override {
    return {
        {"east-a.toml", sites.east.front()->config_file()},
        {"west-a.toml", sites.west.front()->config_file()},
        {"amqp://west-a.example", fmt::format("{},{}", sites.west.front()->url(), sites.west.back()->url())}};
  }

  TwoSites sites;
};

TEST_F(SiteRunbook, ASiteIsAddedToARunningGroupAndTheServiceMovesThere) {
  for (Member* member : sites.east) member->unset("ha.site");
  TwoSites::start(sites.east);
  TwoSites::live_of(sites.east);
  Producer producer(sites.amqp_addresses());
  TwoSites::start(sites.west);
  sites.west.front()->wait_for_reason("add [ha.site] to its settings");

  turn_to("Adding a standby site");
  const std::string remote =
      fmt::format(R"(["{}", "{}"])", sites.west.front()->member.text(), sites.west.back()->member.text());
  for (Member* member : {sites.east.back(), sites.east.front()}) {
    EXPECT_EQ(member->stop(), 0);
    member->set("ha.site.name", "east").set_toml("ha.site.remote", remote).start();
    member->wait_for("in-sync");
  }
  next();
  EXPECT_THAT(next(), HasSubstr("west (standby)"));

  turn_to("Moving the service to the other site");
  TwoSites::wait_until_standing_by(sites.west);
  wait_until_close(sites.east);
  EXPECT_THAT(next(), HasSubstr("Nothing was lost"));
  producer.wait_for_more();
  producer.finish();
  EXPECT_TRUE(producer.check(drain({TwoSites::live_of(sites.west).amqp})));
}

TEST_F(SiteRunbook, ASiteIsLostAndReturnsWithWhatItHadNotShipped) {
  sites.start();
  send_all(sites.amqp_addresses(), "orders", {"consumed before"});
  drain(sites.amqp_addresses());
  send_all(sites.amqp_addresses(), "orders", {"shipped"});
  wait_until_shipped(sites.east);
  sites.cut();
  send_all(sites.amqp_addresses(), "orders", {"unshipped"});
  TwoSites::kill(sites.east);
  sites.heal();

  turn_to("A site is lost");
  sites.west.front()->wait_for_reason("If that site is lost");
  EXPECT_THAT(next(), HasSubstr("baton site promote"));
  EXPECT_THAT(next(),
              testing::AllOf(HasSubstr("When it last heard from site east"), HasSubstr("Site west serves")));
  EXPECT_THAT(drain(sites.amqp_addresses()), testing::ElementsAre("shipped"));

  turn_to("The lost site returns");
  TwoSites::start(sites.east);
  for (Member* member : sites.east) member->wait_for_reason("Run `baton site follow`");
  next();
  next();
  TwoSites::wait_until_standing_by(sites.east);
  EXPECT_THAT(next(), HasSubstr("saved/000001"));
  EXPECT_THAT(next(), HasSubstr("Sent 1 message."));
  wait_until_close(sites.west);
  expect_done(*sites.east.back(), {"site", "switchover"});
  EXPECT_THAT(drain({TwoSites::live_of(sites.east).amqp}), testing::ElementsAre("unshipped"));
}

}  // namespace
}  // namespace baton::test
