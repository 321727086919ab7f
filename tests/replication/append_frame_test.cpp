#include <gmock/gmock.h>

#include <algorithm>

#include "replication/messages.h"
#include "replication/messages.pb.h"

// An Append is encoded and decoded by hand, so that its entries are not copied. Protobuf is the reference.
namespace baton::message {
namespace {

const Buffer& large_body() {
  static const Buffer body(std::string(kMiB, 'x'));
  return body;
}

Append some_append() {
  const Activation opening{{Sequence{3}, 4}, {}, "a", from_millis(5), Cause::kStart, LogIndex{7}};
  Changes small;
  small.put("key", "value");
  Changes large;
  large.insert("first", "head", large_body());
  large.remove("other");
  return {.first = LogIndex{7},
          .entries = {std::make_shared<Entry>(Entry{from_millis(5), opening, {}}),
                      std::make_shared<Entry>(Entry{from_millis(6), std::nullopt, large}),
                      std::make_shared<Entry>(Entry{from_millis(0), std::nullopt, small})},
          .committed = LogIndex{6},
          .last = LogIndex{9},
          .failure_timeout = 2s,
          .has_lock = true,
          .clock = ClockReading{from_millis(8)}};
}

TEST(AppendFrame, HasTheBytesThatProtobufWouldWrite) {
  const Append append = some_append();
  const std::string encoded = encode(append);
  wire::replication::Frame frame;
  ASSERT_TRUE(frame.ParseFromString(encoded));
  EXPECT_TRUE(frame.SerializeAsString() == encoded);
  EXPECT_EQ(frame.append().first(), 7);
  EXPECT_EQ(frame.append().last(), 9);
  ASSERT_EQ(frame.append().entries_size(), 3);
  EXPECT_EQ(frame.append().entries(0).opens().member_name(), "a");
  for (int i = 0; i < 3; ++i)
    EXPECT_TRUE(frame.append().entries(i).changes() == append.entries[i]->changes.bytes().joined());
  EXPECT_TRUE(encode(decode(encoded).value()) == encoded);
}

TEST(AppendFrame, SharesALargeBodyAtBothEnds) {
  EXPECT_TRUE(std::ranges::any_of(encode_append(some_append()), [](const Buffer& piece) {
    return piece.view().data() == large_body().view().data();
  }));

  const Buffer frame(encode(some_append()));
  const auto append = std::get<Append>(decode_append(frame).value());
  std::vector<const void*> starts;
  append.entries.at(1)->changes.for_each(
      [&](const Change& change) { starts.push_back(change.value.data()); });
  EXPECT_EQ(starts.at(0), frame.view().substr(frame.view().find("headxxx")).data());
}

TEST(AppendFrame, UnknownFieldsAreSkipped) {
  // Field 14 as a varint, in 8 bytes, with a length, and in 4 bytes.
  const std::string unknown = "\x70\x01\x71zzzzzzzz\x72\x02zz\x75zzzz";
  const std::string encoded = encode(some_append());
  wire::replication::Frame frame;
  ASSERT_TRUE(frame.ParseFromString(encoded));
  ASSERT_TRUE(frame.mutable_append()->mutable_entries(1)->MergeFromString(unknown));
  ASSERT_TRUE(frame.mutable_append()->MergeFromString(unknown));
  EXPECT_TRUE(encode(decode(frame.SerializeAsString() + unknown).value()) == encoded);
}

TEST(AppendFrame, OneThatIsCutShortOrHasGarbledChangesIsRefused) {
  Append append = some_append();
  append.entries.erase(append.entries.begin() + 1);
  std::string encoded = encode(append);
  for (std::size_t size = 0; size < encoded.size(); ++size)
    EXPECT_FALSE(decode(encoded.substr(0, size))) << size;
  encoded[encoded.find("value") - 1] = '\x06';  // Its length.
  EXPECT_FALSE(decode(encoded));
}

}  // namespace
}  // namespace baton::message
