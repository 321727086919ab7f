#include "broker/admin/message_json.h"

#include <gmock/gmock.h>

#include "broker/message/payload.h"
#include "client/message.h"

namespace baton::admin {
namespace {

TEST(MessageJson, CutsWhatASenderCanMakeLong) {
  const std::string long_text(kMiB, '\x01');
  const client::Message sent{
      .body = long_text, .subject = long_text, .group_id = "g", .properties = {{long_text, long_text}}};
  const auto stored = std::make_shared<const Message>(parse_message(sent.encode(), {}));
  const Json json = message_json({.message = stored}, 10);
  EXPECT_LT(to_text(json).size(), 20 * kKiB);
  EXPECT_THAT(json["subject"].get<std::string>(), testing::EndsWith("..."));
  EXPECT_EQ(json["body_bytes"], kMiB);
  EXPECT_EQ(json["group_id"], "g");
}

TEST(MessageJson, ABodyInSeveralSectionsIsNotShownAsWhole) {
  using namespace std::string_literals;
  const auto stored =
      std::make_shared<const Message>(parse_message("\0\x53\x75\xa0\x03one\0\x53\x75\xa0\x03two"s, {}));
  const Json json = message_json({.message = stored}, 10);
  EXPECT_EQ(json["body_bytes"], 6);
  EXPECT_EQ(json["body_truncated"], true);
}

TEST(MessageJson, ABodyIsCutBetweenCharactersOrShownInHex) {
  const auto body_of = [](std::string_view body, std::size_t max_bytes) {
    Json json;
    add_body(json, body, false, max_bytes);
    return to_text(json);
  };
  EXPECT_EQ(body_of("aé", 2), R"({"body":"a","body_encoding":"text","body_bytes":3,"body_truncated":true})");
  EXPECT_EQ(body_of("\x1b\xff", 2),
            R"({"body":"1bff","body_encoding":"hex","body_bytes":2,"body_truncated":false})");
}

}  // namespace
}  // namespace baton::admin
