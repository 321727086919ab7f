#include "broker/admin/route_table.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/error.h"
#include "net/http.h"

namespace baton::admin {
namespace {

using testing::HasSubstr;

class RouterTest : public testing::Test {
 protected:
  RouterTest() {
    routes.add({"POST",
                "/api/things/{name}",
                Scope::kGroup,
                Need::kAdministerAll,
                {"limit", "tags"},
                [this](const Request& request, const Reply& reply) {
                  const auto limit = request.number("limit").value_or(0);
                  ++runs;
                  if (limit == 13) throw Error("unlucky");
                  if (limit == 14) return;
                  reply.send({200, fmt::format("{} {} {}", request.required("name"), limit,
                                               request.texts("tags").size())});
                }});
  }

  std::string answer(const Call& call) const {
    std::string text;
    routes.execute(
        call, Reply([&](const Answer& given) { text += fmt::format("{} {}", given.status, given.body); }));
    return text;
  }
  std::string post(const std::string& target, const std::string& body = "") const {
    return answer({"POST", "/api/things/" + target, body, "", config::Rights::all()});
  }

  RouteTable routes;
  int runs = 0;
};

TEST_F(RouterTest, TakesFieldsFromThePathTheQueryAndTheBody) {
  EXPECT_EQ(post(net::percent_encode("a/b c?") + "?limit=5", R"({"tags": ["x", "y"]})"), "200 a/b c? 5 2");
  EXPECT_EQ(post("a", R"({"limit": 7, "tags": null})"), "200 a 7 0");
}

TEST_F(RouterTest, RefusesWhatIsWrongBeforeExecuting) {
  EXPECT_THAT(post("a", R"({"limt": 1})"), HasSubstr(R"(did you mean \"limit\"?)"));
  const std::vector<std::string> bodies{"{",
                                        "[1]",
                                        R"({"limit": -1})",
                                        R"({"limit": 1.5})",
                                        R"({"limit": [1, 2]})",
                                        R"({"name": "b"})",
                                        R"({"tags": {}})",
                                        "\xff",
                                        std::string(100'000, '[')};
  for (const std::string& body : bodies)
    EXPECT_THAT(post("a", body), testing::StartsWith(R"(400 {"error":"BAD_REQUEST")")) << body.substr(0, 20);
  EXPECT_THAT(post("a?limit=1", R"({"limit": 2})"), HasSubstr("given twice"));
  EXPECT_THAT(post("a?limit=1&limit=2", ""), HasSubstr("given twice"));
  EXPECT_THAT(post("a", fmt::format(R"({{"tags": [{}]}})", fmt::join(std::vector<int>(5000), ","))),
              HasSubstr("more than"));
  EXPECT_THAT(post("%zz"), HasSubstr("400"));
  EXPECT_THAT(post(""), HasSubstr("404"));
  EXPECT_THAT(answer({"GET", "/api/things/a"}), HasSubstr("405"));
  EXPECT_THAT(answer({"POST", "/api/things/a", "", "ann", {.administer = {"a"}}}), HasSubstr("403"));
  EXPECT_EQ(runs, 0);
}

TEST_F(RouterTest, EveryRequestGetsOneAnswer) {
  EXPECT_EQ(post("a?limit=13"), R"(409 {"error":"CONFLICT","message":"unlucky"})");
  EXPECT_THAT(post("a?limit=14"), testing::StartsWith(R"(504 {"error":"OUTCOME_UNKNOWN")"));
}

}  // namespace
}  // namespace baton::admin
