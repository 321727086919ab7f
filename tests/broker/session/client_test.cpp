#include <gmock/gmock.h>

#include "tests/broker/session/app.h"

namespace baton::test {
namespace {

using session::Ending;
using session::IdClaim;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(SessionClient, AnIdThatEitherSideClaimsHasOneConnection) {
  SessionRig rig;
  for (const IdClaim first : {IdClaim::kShared, IdClaim::kExclusive}) {
    for (const IdClaim second : {IdClaim::kShared, IdClaim::kExclusive, IdClaim::kReplaceable}) {
      const App holder(rig, "id", first);
      const bool both_share = first == IdClaim::kShared && second == IdClaim::kShared;
      EXPECT_EQ(refusal_of([&] { App(rig, "id", second); }),
                both_share ? std::nullopt : std::optional(Why::kConflict));
    }
  }
  EXPECT_EQ(rig.clients.statistics().connections, 0);
}

TEST(SessionClient, OnlyTheSameUserTakesOverAReplaceableId) {
  SessionRig rig;
  const App holder(rig, "id", IdClaim::kReplaceable, "ann");

  EXPECT_EQ(refusal_of([&] { App(rig, "id", IdClaim::kReplaceable, "bob"); }), Why::kConflict);
  EXPECT_TRUE(holder.refusals.empty());
  const App next(rig, "id", IdClaim::kExclusive, "ann");
  EXPECT_THAT(holder.refusals, ElementsAre(HasSubstr("taken over")));
}

TEST(SessionClient, LoginsAndRightsAreCheckedWithoutTheProtocolAsking) {
  SessionRig rig;
  rig.access.guarded = true;
  EXPECT_EQ(refusal_of([&] { App{rig}; }), Why::kForbidden);
  App ann(rig, "app", IdClaim::kShared, "ann");

  EXPECT_EQ(refusal_of([&] { ann.send("bob.q", sections_of(1)); }), Why::kForbidden);
  EXPECT_EQ(refusal_of([&] { Inbox(ann, {.address = "bob.q"}); }), Why::kForbidden);
  EXPECT_FALSE(rig->find("bob.q"));

  const Inbox inbox(ann, {.address = "ann.q"});
  const auto transaction = ann.client.transactions().begin();
  ann.send("ann.q", sections_of(1), transaction);
  rig.access.withdrawn_address = "ann.q";
  rig.clients.review_access();
  ann.commit(transaction);
  rig.wait_for([&] { return ann.refusals.size() == 2; });
  EXPECT_EQ(inbox.ended, Why::kForbidden);
  EXPECT_THAT(ann.refusals, ElementsAre(HasSubstr("may not send"), HasSubstr("lost the right")));
}

TEST(SessionClient, TemporaryAddressesEndWithTheirMaker) {
  SessionRig rig;
  App maker(rig);
  App other(rig);
  const std::string shared = maker.client.create_temporary(AddressKind::kQueue, false);
  const std::string own = maker.client.create_temporary(AddressKind::kTopic, true);

  EXPECT_EQ(refusal_of([&] { Inbox(other, {.address = own}); }), Why::kConflict);
  EXPECT_EQ(refusal_of([&] { Inbox(other, {.address = own + "::copy"}); }), Why::kConflict);
  const Inbox inbox(other, {.address = shared});

  maker.client.leave(Ending::kOrderly);
  rig.wait_for([&] { return inbox.ended == Why::kDeleted; });
  EXPECT_FALSE(rig->find(own));
}

TEST(SessionConsumer, OnlyALostClientsWholeDeliveriesCountAsSeen) {
  for (const Ending ending : {Ending::kOrderly, Ending::kLost}) {
    SessionRig rig;
    rig.send("q", {"whole", "in part"});
    App app(rig);
    const Inbox inbox(app, {.address = "q"});
    rig.wait_for([&] { return inbox.got.size() == 2; });
    inbox.consumer->note_piece_sent(true);

    app.client.leave(ending);

    Taker next(rig, {.address = "q"});
    ASSERT_THAT(next.take(), ElementsAre("whole", "in part"));
    EXPECT_EQ(next.held[0].failed_deliveries, ending == Ending::kLost ? 1 : 0);
    EXPECT_EQ(next.held[1].failed_deliveries, 0);
  }
}

TEST(SessionConsumer, DeliveriesWaitAtTheLimitUntilOneIsStored) {
  SessionRig rig({.limits = {.max_unsettled = 2}});
  rig.send("q", numbered(3));
  App app(rig);
  const Inbox inbox(app, {.address = "q"});
  rig.wait_for([&] { return inbox.got.size() == 2; });

  bool stored = false;
  rig.hold_commits();
  inbox.consumer->settle(0, {}, [&stored] { stored = true; });
  rig.run_until_idle();
  EXPECT_FALSE(stored);
  EXPECT_EQ(inbox.got.size(), 2);

  rig.log().go_alone();
  rig.wait_for([&] { return stored && inbox.got.size() == 3; });
}

TEST(SessionConsumer, AnAcquiredDeliverySharesTheFateOfItsTransaction) {
  SessionRig rig;
  App app(rig);
  const Inbox inbox(app, {.address = "q"});
  const auto transaction = app.client.transactions().begin();
  inbox.consumer->acquire_in(transaction);
  rig.send("q", {"settled", "unsettled"});
  rig.wait_for([&] { return inbox.got.size() == 2; });
  inbox.consumer->settle(0, {});

  app.client.transactions().roll_back(transaction);

  EXPECT_THAT(inbox.taken_back, ElementsAre(1));
  EXPECT_EQ(inbox.consumer->acquiring_in(), std::nullopt);
  rig.wait_for([&] { return inbox.got.size() == 4; });
  EXPECT_EQ(inbox.got[2].failed_deliveries, 1);
}

TEST(SessionSubscriptions, DifferentIdsAndNamesNeverShareAQueue) {
  const auto durable = [](const char* id, const char* name) {
    return session::queue_name_of({.name = name, .durable = true}, id);
  };
  EXPECT_EQ(durable("app", "news"), "app.news");
  EXPECT_NE(durable("a.b", "c"), durable("a", "b.c"));
  EXPECT_EQ(session::queue_name_of({.name = "news", .global = true, .shared = true}, "app"),
            "news:shared-volatile:global");
}

}  // namespace
}  // namespace baton::test
