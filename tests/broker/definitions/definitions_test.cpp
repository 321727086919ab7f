#include <gmock/gmock.h>

#include "base/digest.h"
#include "base/error.h"
#include "broker/definitions/plan.h"

namespace baton::definitions {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

constexpr std::string_view kHash = "ENC(1:00:000102030405060708090A0B0C0D0E0F)";

Definitions read(const std::string& text) { return read_definitions(text, "d.toml"); }

std::vector<std::string> planned(const Snapshot& now, const std::string& text, bool prune = false) {
  std::vector<std::string> lines;
  for (const Change& change : make_plan(now, read(text), prune).changes)
    lines.push_back(fmt::format("{} {} {} {}", name_of(change.action), name_of(change.section), change.name,
                                change.messages));
  return lines;
}

TEST(Definitions, AnExportReadsBackAsTheSame) {
  const Definitions all = read(fmt::format(R"(
    queues."a::b" = {{ selector = "x = 'a\"\\'\n", max_bytes = 1025, redelivery_delay = "90s", redelivery_multiplier = 1.1, exclusive = false }}
    queues."c::c" = {{ auto_created = true, max_messages = "18446744073709551615", expiry_queue = "" }}
    subscriptions."t::s" = {{ shared = false, no_local = "me" }}
    policies."é.#" = {{ default_kind = "Topic", redelivery_jitter = 1 }}
    diverts.d = {{ from = "a", to = "t", kind = "topic", exclusive = true }}
    gateways.g = {{ receivers = ["h:1", "[::1]:2"], addresses = "a", linger = "7ms", order_by = "address" }}
    users.u = {{ password_hash = "{}", roles = "r" }}
    rights."#" = {{ browse = ["r", "s"] }})",
                                           kHash));
  const Definitions again = read(text_of(all));
  EXPECT_EQ(entries_of(all).size(), 9);
  EXPECT_EQ(again.queues, all.queues);
  EXPECT_EQ(again.subscriptions, all.subscriptions);
  EXPECT_EQ(again.policies, all.policies);
  EXPECT_EQ(again.diverts, all.diverts);
  EXPECT_EQ(again.gateways, all.gateways);
  EXPECT_EQ(again.accounts.users, all.accounts.users);
  EXPECT_EQ(again.accounts.rights, all.accounts.rights);
  EXPECT_THAT(planned({all}, text_of(all), true), IsEmpty());
}

TEST(Definitions, AMistakeIsNamedWithItsLine) {
  const std::map<std::string, std::string> mistakes{
      {"[queues.q]\nring_sise = 1", "d.toml:2: queues.q.ring_sise: unknown key; did you mean \"ring_size\""},
      {"[queues.q]\nselector = 'a ='", "d.toml:2: queues.q.selector"},
      {"[queues.orders.eu]\nring_size = 1", "quotes"},
      {"\n[policies.'a*']", "d.toml:2: policies.a*: in \"a*\""},
      {"[policies.a]\nwhen_full = 'block'", "not one of hold, refuse, drop"},
      {"[queues.q]\n[subscriptions.'t::q']", "named 'q' too"},
      {"[subscriptions.s]", "TOPIC::NAME"},
      {"[users.u]\npassword_hash = 'secret'", "whole Argon2id hash"},
      {"[diverts.d]\nfrom = 'a'", "needs `from` and `to`"},
      {"format = 2", "reads only 1"}};
  for (const auto& mistake : mistakes)
    EXPECT_THAT([&] { read(mistake.first); }, ThrowsMessage<UsageError>(HasSubstr(mistake.second)));
}

TEST(DefinitionsPlan, OnlyPruningDeletesAndItSparesWhatClientsMade) {
  const Snapshot now{read("[queues.old]\n[policies.p]\nring_size=1\n[subscriptions.'t::s']\nauto_created="
                          "true\n[topics.unused]"),
                     {{{Section::kQueues, "old"}, 3}}};
  EXPECT_THAT(planned(now, "[queues.new]"), ElementsAre("create queues new 0"));
  EXPECT_THAT(planned(now, "format=1", true),
              ElementsAre("delete topics unused 0", "delete queues old 3", "delete policies p 0"));
}

TEST(DefinitionsPlan, EveryWayToLoseMessagesIsCounted) {
  const Snapshot now{read("[queues.q]"), {{{Section::kQueues, "q"}, 10}}};
  EXPECT_THAT(planned(now, "[queues.'a::q']"), ElementsAre("delete queues q 10", "create queues a::q 0"));
  EXPECT_EQ(planned(now, "[policies.'#']\nring_size=4").back(), "trim queues q 6");
  EXPECT_EQ(planned(now, "[queues.q]\nlast_value_key='k'").back(), "trim queues q 10");
  EXPECT_EQ(planned(now, "[queues.q]\ntime_to_live='1h'\nexpiry_queue=''").back(), "trim queues q 10");
  EXPECT_EQ(planned(now, "[policies.'#']\nring_size=4\n[queues.q]\nring_size=0").back(), "change queues q 0");
}

TEST(DefinitionsPlan, ALoopWithADivertThatStaysIsRefused) {
  const Snapshot now{read("diverts.there = { from = 'a', to = 'b' }")};
  const std::string back = "diverts.back = { from = 'b', to = 'a' }";
  EXPECT_THAT([&] { planned(now, back); }, ThrowsMessage<Error>(HasSubstr("loop")));
  EXPECT_EQ(planned(now, back, true).size(), 2);
}

TEST(DefinitionsPlan, AHashThatALoginHasReplacedIsNoChange) {
  Snapshot now;
  now.definitions.accounts.users["u"] = {.password_hash = "$argon2id$new", .imported_as = sha256(kHash)};
  EXPECT_THAT(planned(now, fmt::format("users.u.password_hash = '{}'", kHash)), IsEmpty());
  EXPECT_THAT(planned(now, "users.u.password_hash = 'ENC(2:00:000102030405060708090A0B0C0D0E0F)'"),
              ElementsAre("change users u 0"));
}

}  // namespace
}  // namespace baton::definitions
