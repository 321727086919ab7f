#include "broker/admin/queue_routes.h"

#include <gmock/gmock.h>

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

}  // namespace
}  // namespace baton::admin
