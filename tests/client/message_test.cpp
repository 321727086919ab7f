#include "client/message.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "client/url.h"

namespace baton::client {
namespace {

TEST(ClientMessage, EveryFieldSurvivesEncoding) {
  const Message full{.body = std::string("\0\xff", 2),
                     .text = false,
                     .id = "id",
                     .correlation_id = "correlation",
                     .to = "to",
                     .reply_to = "reply",
                     .subject = "subject",
                     .content_type = "a/b",
                     .group_id = "group",
                     .priority = 9,
                     .time_to_live = 5s,
                     .delivery_count = 2,
                     .properties = {{"a", true},
                                    {"b", std::int64_t{-1}},
                                    {"c", 0.5},
                                    {"d", std::string(999, 'x')},
                                    {"e", {}}},
                     .annotations = {{"x-opt-a", std::int64_t{7}}}};
  // The bare one comes second, to show that nothing is left over from the first.
  for (const auto& message : {full, Message{}, Message{.body = "text"}})
    EXPECT_TRUE(Message::decode(message.encode()) == message) << message.body;
}

TEST(ClientMessage, OtherBodiesAreShownAndOtherBytesRefused) {
  using namespace std::string_literals;
  EXPECT_EQ(Message::decode("\x00\x53\x77\x54\x2a"s)->body, "42");
  EXPECT_EQ(Message::decode("\0\x53\x75\xa0\x03one\0\x53\x75\xa0\x03two\0\x53\x78\xc1\x01\0"s)->body,
            "onetwo");
  EXPECT_EQ(Message::decode("\0\x53\x73\xc0\x05\x01\xa0\x02\xff\x01"s)->id, "FF01");
  EXPECT_FALSE(Message::decode("plain text"));
  EXPECT_FALSE(Message::decode(""));
}

TEST(ClientUrl, ReadsListsAsPeopleTypeThem) {
  std::vector<std::string> texts;
  for (const auto& url : parse_urls("a, AMQPS://b/ ,amqp://[::1],c:1,")) texts.push_back(url.text());
  EXPECT_THAT(texts,
              testing::ElementsAre("amqp://a:5672", "amqps://b:5671", "amqp://[::1]:5672", "amqp://c:1"));
}

TEST(ClientUrl, RefusesTheRestWithoutRepeatingAPassword) {
  for (const char* text : {"", "http://a", "a:0", "a:x", "amqp://", "amqp://a/queue", "amqp://me:hidden@a"}) {
    EXPECT_THAT([&] { parse_urls(text); },
                testing::ThrowsMessage<UsageError>(testing::Not(testing::HasSubstr("hidden"))))
        << text;
  }
}

}  // namespace
}  // namespace baton::client
