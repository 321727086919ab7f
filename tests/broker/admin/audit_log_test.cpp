#include "broker/admin/audit_log.h"

#include <gmock/gmock.h>

#include "base/log.h"
#include "broker/admin/command_frames.h"

namespace baton::admin {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class AuditLogTest : public testing::Test {
 protected:
  AuditLogTest() { log::set_level(log::Level::kInfo); }
  void TearDown() override { log::set_level(level_before_); }

  static std::string logged_by(const Task& task) {
    testing::internal::CaptureStderr();
    task();
    return testing::internal::GetCapturedStderr();
  }

  static std::string logged(const std::string& method, const std::string& target, const std::string& body,
                            const Answer& answer = {200, "{}"}) {
    const Call call{.method = method, .target = target, .body = body, .user = "ann", .remote = "10.0.0.1:5"};
    return logged_by([&] { audited(call, Reply([](const Answer&) {})).send(answer); });
  }

 private:
  log::Level level_before_ = log::level();
};

TEST_F(AuditLogTest, HasTheCallerTheValuesAndTheOutcome) {
  const std::string command =
      R"(command from ann at 10.0.0.1:5: POST /api/queues/"my queue"/move limit=5 selector="n = 1" to=a,b)";
  const std::string lines = logged("POST", "/api/queues/my%20queue/move?limit=5",
                                   R"({"to": ["a", "b"], "selector": "n = 1"})", {200, R"({"moved": 3})"});
  EXPECT_THAT(lines, HasSubstr(command + " -> received\n"));
  EXPECT_THAT(lines, EndsWith(command + " -> done moved=3\n"));
  EXPECT_THAT(logged("DELETE", "/api/queues/q", "", failure_answer(Failure::kForbidden, "not yours")),
              EndsWith("-> refused status=403 error=FORBIDDEN message=\"not yours\"\n"));
  EXPECT_EQ(logged("GET", "/api/queues", ""), "");
}

TEST_F(AuditLogTest, ADroppedCommandHasAnUnknownOutcome) {
  EXPECT_THAT(
      logged_by([] { std::ignore = audited({"POST", "/api/switchover"}, Reply([](const Answer&) {})); }),
      HasSubstr("an anonymous user: POST /api/switchover -> unknown status=504"));
}

TEST_F(AuditLogTest, HidesSecretsAlsoWhenTheyAreMisplacedOrQuotedInARefusal) {
  const std::vector<std::pair<std::string, std::string>> requests{
      {"/api/users/bob", R"({"password_hash": "s3cret"})"},
      {"/api/users/bob?password_hash=s3cret", ""},
      {"/api/users/bob?password_hash=s3cret%", ""},
      {"/api/users/bob", R"({"pw": "s3cret"})"},
      {"/api/user/bob", R"({"Password": "s3cret"})"},
      {"/api/definitions", R"({"text": "s3cret", "text_zstd": "s3cret"})"},
      {"/api/definitions", "s3cret = 1"},
      {"/api/queues/q/messages", R"({"body": "s3cret", "properties": ["a=s3cret"], "content": "s3cret"})"},
      {"/api/session/?token=s3cret", ""}};
  for (const auto& [target, body] : requests) {
    const std::string lines =
        logged("PUT", target, body, failure_answer(Failure::kBadRequest, "bad: s3cret"));
    EXPECT_THAT(lines, HasSubstr("refused status=400")) << target;
    EXPECT_THAT(lines, Not(HasSubstr("s3cret")));
  }
  EXPECT_THAT(logged("PUT", "/api/users/bob", R"({"password_hash": "s3cret", "roles": ["a"]})"),
              HasSubstr("PUT /api/users/bob password_hash=(hidden) roles=a -> done"));
}

TEST_F(AuditLogTest, LinesAreBoundedAndCannotBeForged) {
  std::string body = "{";
  for (int i = 0; i < 500; ++i) body += fmt::format(R"("f{}": "\n{}",)", i, std::string(2000, 'x'));
  body.back() = '}';
  const std::string lines =
      logged("POST", "/api/" + std::string(9000, 'y') + std::string(4000, '/'), body, {200, body});
  EXPECT_EQ(std::ranges::count(lines, '\n'), 2);
  EXPECT_LT(lines.size(), 12 * kKiB);
  EXPECT_THAT(lines, EndsWith("(and more) -> done\n"));
  EXPECT_THAT(logged("POST", "/api/x", R"({"a": "\" -> done"})"), HasSubstr(R"(a="\" -> done" -> received)"));
}

TEST_F(AuditLogTest, TheCommandThatTurnsTheLogOffIsLoggedWhole) {
  EXPECT_THAT(logged_by([] {
                const Reply reply = audited({"PUT", "/api/log-level"}, Reply([](const Answer&) {}));
                log::set_level(log::Level::kError);
                reply.send({200, "{}"});
              }),
              EndsWith("-> done\n"));
  EXPECT_EQ(logged("POST", "/api/switchover", ""), "");
}

TEST_F(AuditLogTest, AForwardedCommandNamesItsCallerAndTheMemberThatWasAsked) {
  const auto executed = [](const Call& call) {
    return logged_by([&] {
      RouteTable().execute(decode_call(encode(CallFrame{1, call}))->call, Reply([](const Answer&) {}));
    });
  };
  Call call{.method = "POST", .target = "/api/x", .user = "ann"};
  EXPECT_THAT(executed(call), HasSubstr("command from ann through another member: POST /api/x -> refused"));
  call.remote = "10.0.0.1:5";
  call.asked_member = "b";
  EXPECT_THAT(executed(call),
              HasSubstr("command from ann at 10.0.0.1:5 through member b: POST /api/x -> refused"));
}

}  // namespace
}  // namespace baton::admin
