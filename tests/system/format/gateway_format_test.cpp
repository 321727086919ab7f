#include <gmock/gmock.h>

#include "base/bytes.h"
#include "broker/gateway/message_format.h"

namespace baton::gateway {
namespace {

using namespace std::string_literals;

Message with_every_field() {
  return {.payload = "payload",
          .address = "a",
          .kind = AddressKind::kTopic,
          .priority = 9,
          .sent_at = from_millis(10),
          .expires_at = from_millis(300),
          .due_at = from_millis(0),
          .group = "g",
          .ends_group = true,
          .duplicate_id = "d",
          .producer = 7,
          .trail = "t"};
}

TEST(GatewayFormat, AReceiverOfTheFirstReleaseGetsThePackedFormat) {
  EXPECT_EQ(encode_for_receiver(with_every_field(), FeatureLevel::k1),
            "\1\5\1a\2\x09\x0a\1\xac\2\1\0\1g\0\0\1d\7\1tpayload"s);
}

TEST(GatewayFormat, BothFormatsCarryEveryField) {
  const std::string packed = encode_for_receiver(with_every_field(), FeatureLevel::k1);
  const std::string protobuf = encode_for_receiver(with_every_field(), FeatureLevel::k2);
  EXPECT_EQ(protobuf.front(), 2);
  EXPECT_EQ(encode_for_receiver(with_every_field(), FeatureLevel{99}), protobuf);
  for (const std::string& sent : {packed, protobuf}) {
    EXPECT_EQ(encode_for_receiver(decode_received(sent).value(), FeatureLevel::k1), packed);
    for (std::size_t size = 0; size < sent.size() - with_every_field().payload.size(); ++size)
      EXPECT_FALSE(decode_received(sent.substr(0, size))) << size;
  }
}

TEST(GatewayFormat, AnAddedFieldIsIgnoredButANewerFormatIsNot) {
  std::string sent = "\2";
  put_sized(sent, "\x0a\1a\xf8\7\1");  // The address, and a field with the number 127.
  sent += "payload";
  EXPECT_EQ(decode_received(sent).value().address, "a");
  EXPECT_EQ(decode_received(sent).value().payload, "payload");
  sent.front() = 3;
  EXPECT_FALSE(decode_received(sent));
}

}  // namespace
}  // namespace baton::gateway
