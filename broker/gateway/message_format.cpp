#include "broker/gateway/message_format.h"

#include <cstdint>
#include <utility>

#include "base/bytes.h"
#include "broker/gateway/message_format.pb.h"

namespace baton::gateway {
namespace {

constexpr char kPackedFormat = 1;
constexpr char kProtobufFormat = 2;

// The flags of the packed format. Every release sets the second, which says that the last three fields
// follow.
constexpr std::uint64_t kEndsGroupFlag = 1;
constexpr std::uint64_t kSenderFieldsFlag = 4;

void put_optional_time(std::string& out, bool present, std::int64_t millis) {
  put_varint(out, present ? 1 : 0);
  if (present) put_varint(out, static_cast<std::uint64_t>(millis));
}

void put_packed(std::string& out, const wire::MessageHead& head) {
  put_varint(out, kSenderFieldsFlag | (head.ends_group() ? kEndsGroupFlag : 0));
  put_sized(out, head.address());
  put_varint(out, head.kind());
  put_varint(out, head.priority());
  put_varint(out, static_cast<std::uint64_t>(head.sent_at_millis()));
  put_optional_time(out, head.has_expires_at_millis(), head.expires_at_millis());
  put_optional_time(out, head.has_due_at_millis(), head.due_at_millis());
  put_sized(out, head.group());
  put_varint(out, 0);  // It has no origin,
  put_varint(out, 0);  // and no failed deliveries.
  put_sized(out, head.duplicate_id());
  put_varint(out, head.producer());
  put_sized(out, head.trail());
}

bool take_packed(ByteReader& in, wire::MessageHead& head) {
  const std::uint64_t flags = in.varint();
  head.set_ends_group((flags & kEndsGroupFlag) != 0);
  head.set_address(std::string(in.sized()));
  head.set_kind(static_cast<std::uint32_t>(in.varint()));
  head.set_priority(static_cast<std::uint32_t>(in.varint()));
  head.set_sent_at_millis(static_cast<std::int64_t>(in.varint()));
  if (in.varint() != 0) head.set_expires_at_millis(static_cast<std::int64_t>(in.varint()));
  if (in.varint() != 0) head.set_due_at_millis(static_cast<std::int64_t>(in.varint()));
  head.set_group(std::string(in.sized()));
  const bool has_origin = in.varint() != 0;
  const bool has_failed = in.varint() != 0;
  head.set_duplicate_id(std::string(in.sized()));
  head.set_producer(in.varint());
  head.set_trail(std::string(in.sized()));
  return (flags & ~kEndsGroupFlag) == kSenderFieldsFlag && !has_origin && !has_failed;
}

bool take_protobuf(ByteReader& in, wire::MessageHead& head) {
  const std::string_view bytes = in.sized();
  return head.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace

std::string encode_for_receiver(const Message& message, FeatureLevel receiver_level) {
  wire::MessageHead head;
  head.set_address(message.address);
  head.set_kind(static_cast<std::uint32_t>(message.kind));
  head.set_priority(message.priority);
  head.set_sent_at_millis(to_millis(message.sent_at));
  if (message.expires_at) head.set_expires_at_millis(to_millis(*message.expires_at));
  if (message.due_at) head.set_due_at_millis(to_millis(*message.due_at));
  if (!message.group.empty()) head.set_group(message.group);
  head.set_ends_group(message.ends_group);
  if (!message.duplicate_id.empty()) head.set_duplicate_id(message.duplicate_id);
  head.set_producer(message.producer);
  if (!message.trail.empty()) head.set_trail(message.trail);

  constexpr std::size_t kRoomForNumbers = 100;
  std::string out;
  out.reserve(message.variable_bytes() + kRoomForNumbers);
  if (receiver_level >= FeatureLevel::k2) {
    out.push_back(kProtobufFormat);
    put_varint(out, head.ByteSizeLong());
    head.AppendToString(&out);
  } else {
    out.push_back(kPackedFormat);
    put_packed(out, head);
  }
  out.append(message.payload.view());
  return out;
}

std::optional<Message> decode_received(std::string_view bytes, Reservation reservation) {
  ByteReader in(bytes);
  const char format = in.fixed<char>();
  wire::MessageHead head;
  const bool parsed = (format == kPackedFormat && take_packed(in, head)) ||
                      (format == kProtobufFormat && take_protobuf(in, head));
  if (!parsed || !in.ok() || head.kind() > static_cast<std::uint32_t>(AddressKind::kTopic) ||
      head.priority() > Message::kHighestPriority) {
    return std::nullopt;
  }
  const auto time_if = [](bool present, std::int64_t millis) {
    return present ? std::optional(from_millis(millis)) : std::nullopt;
  };
  return Message{.payload = Buffer(std::string(in.rest()), std::move(reservation)),
                 .address = head.address(),
                 .kind = static_cast<AddressKind>(head.kind()),
                 .priority = static_cast<std::uint8_t>(head.priority()),
                 .sent_at = from_millis(head.sent_at_millis()),
                 .expires_at = time_if(head.has_expires_at_millis(), head.expires_at_millis()),
                 .due_at = time_if(head.has_due_at_millis(), head.due_at_millis()),
                 .group = head.group(),
                 .ends_group = head.ends_group(),
                 .duplicate_id = head.duplicate_id(),
                 .producer = head.producer(),
                 .trail = head.trail()};
}

}  // namespace baton::gateway
