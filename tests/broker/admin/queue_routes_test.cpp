#include "broker/admin/queue_routes.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/broker/rig/rig.h"

namespace baton::admin {
namespace {

TEST(QueueRoutes, ListATemporaryQueueOnlyForThoseWhoAdministerIt) {
  test::QueueRig rig;
  rig.create("orders");
  const auto temporary = rig->consuming().create_temporary(AddressKind::kQueue);
  RouteTable routes;
  const QueueWatch watch(rig.loop, rig.queues());
  add_queue_routes(routes, [&]() -> const QueueWatch& { return watch; });
  const auto list_for = [&](const config::Rights& rights) {
    std::string body;
    routes.execute({"GET", "/api/queues", "", "ann", rights},
                   Reply([&](const Answer& given) { body = given.body; }));
    return body;
  };
  EXPECT_THAT(list_for({}), testing::HasSubstr("orders"));
  EXPECT_THAT(list_for({}), testing::Not(testing::HasSubstr(temporary.address)));
  EXPECT_THAT(list_for(config::Rights::all()), testing::HasSubstr(temporary.address));
}

TEST(QueueRoutes, ASubscriptionDoesNotPassForTheQueueThatIsAskedFor) {
  test::QueueRig rig;
  rig.create("news::archive", {}, AddressKind::kTopic);
  RouteTable routes;
  const QueueWatch watch(rig.loop, rig.queues());
  add_queue_routes(routes, [&]() -> const QueueWatch& { return watch; });
  const auto put = [&](const std::string& name) {
    std::string body;
    routes.execute({"PUT", "/api/queues/" + name, "", "ann", config::Rights::all()},
                   Reply([&](const Answer& given) { body = given.body; }));
    rig.wait_for([&] { return !body.empty(); });
    return body;
  };
  EXPECT_THAT(put("archive"), testing::HasSubstr("already exists, as a subscription"));
  EXPECT_THAT(put("news::archive"), testing::HasSubstr(R"("created":false)"));
}

TEST(QueueRoutes, SortFilterAndPageTheList) {
  test::QueueRig rig;
  rig.send("deep", test::numbered(50));
  for (const std::string& name : test::numbered(300)) rig->administration().create(name, {}, {}, [] {});
  rig.create("m2-topic", {}, AddressKind::kTopic);
  const QueueWatch watch(rig.loop, rig.queues());
  RouteTable routes;
  add_queue_routes(routes, [&]() -> const QueueWatch& { return watch; });
  const auto get = [&](const std::string& query) {
    Json body;
    routes.execute({"GET", "/api/queues?" + query, "", "ann", config::Rights::all()},
                   Reply([&](const Answer& given) { body = Json::parse(given.body); }));
    return body;
  };
  rig.send("m299", test::numbered(5));

  EXPECT_EQ(get("sort=depth")[0]["name"], "deep");
  EXPECT_EQ(get("sort=growth&page=1")["items"][0]["name"], "m299");
  EXPECT_EQ(get("filter=M2")[1]["name"], "m2-topic");
  EXPECT_EQ(get("kind=topic").size(), 1);
  const Json last = get("page=99&page_size=100&order=descending");
  EXPECT_EQ(last["total"], 302);
  EXPECT_EQ(last["page"], 4);
  EXPECT_EQ(last["items"].back()["name"], "deep");
  EXPECT_EQ(get("filter=nothing&page=3")["items"].size(), 0);
  for (const char* wrong : {"sort=size", "order=up", "page=0", "page_size=1001", "kind=x"})
    EXPECT_EQ(get(wrong)["error"], "BAD_REQUEST") << wrong;
}

}  // namespace
}  // namespace baton::admin
