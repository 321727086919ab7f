#include "broker/queues/stored.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"

namespace baton::queues {
namespace {

// The bits after the format in a message's row.
constexpr std::uint64_t kEndsGroupBit = 1;
constexpr std::uint64_t kReferenceBit = 2;
constexpr std::uint64_t kBacklogCopyBit = 4;

// Writes and reads a row through one list of its fields, so that the two cannot drift apart.
struct FieldWriter {
  FieldWriter() { out.reserve(120); }

  std::string out;

  template <typename... Values>
  void operator()(const Values&... values) {
    (field(values), ...);
  }
  template <typename Number>
  void field(const Number& number) {
    put_varint(out, static_cast<std::uint64_t>(number));
  }
  void field(const std::string& text) { put_sized(out, text); }
  void field(const Duration& duration) { field(duration.count()); }
  void field(const WallTime& time) { field(to_millis(time)); }
  void field(const Span& span) { (*this)(span.from, span.to); }
  void field(const Origin& origin) { (*this)(origin.queue, origin.cause); }
  void field(const LaneTally& lane) { (*this)(lane.lane, lane.count, lane.bytes, lane.oldest, lane.spans); }
  template <typename Value>
  void field(const std::optional<Value>& value) {
    field(value.has_value());
    if (value) field(*value);
  }
  template <typename Value>
  void field(const std::vector<Value>& values) {
    field(values.size());
    for (const auto& value : values) field(value);
  }
};

struct FieldReader {
  ByteReader in;

  template <typename... Values>
  void operator()(Values&... values) {
    (field(values), ...);
  }
  template <typename Number>
  void field(Number& number) {
    number = static_cast<Number>(in.varint());
  }
  void field(std::string& text) { text = in.sized(); }
  void field(Duration& duration) { duration = Duration{static_cast<std::int64_t>(in.varint())}; }
  void field(WallTime& time) { time = from_millis(static_cast<std::int64_t>(in.varint())); }
  void field(Span& span) { (*this)(span.from, span.to); }
  void field(Origin& origin) { (*this)(origin.queue, origin.cause); }
  void field(LaneTally& lane) { (*this)(lane.lane, lane.count, lane.bytes, lane.oldest, lane.spans); }
  template <typename Value>
  void field(std::optional<Value>& value) {
    if (in.varint() != 0) field(value.emplace());
  }
  template <typename Value>
  void field(std::vector<Value>& values) {
    for (auto count = in.varint(); count > 0 && in.ok(); --count) field(values.emplace_back());
  }
};

void message_fields(auto& fields, auto& message, std::uint64_t bits) {
  fields(message.address, message.kind, message.priority, message.sent_at, message.expires_at, message.due_at,
         message.group, message.origin, message.failed_deliveries);
  if ((bits & kBacklogCopyBit) != 0) fields(message.duplicate_id, message.producer, message.trail);
}

void definition_fields(auto& fields, auto& definition) {
  auto& policy = definition.policy;
  fields(definition.kind, definition.name, definition.address, definition.selector, definition.ignored_sender,
         definition.patterns, definition.temporary, definition.shared, definition.paused, definition.deleted);
  fields(policy.max_messages, policy.max_bytes, policy.max_deliveries, policy.redelivery_delay,
         policy.time_to_live, policy.dead_letter_queue, policy.expiry_queue);
}

void tally_fields(auto& fields, auto& tally) {
  auto& schedule = tally.schedule;
  fields(tally.lanes, tally.first_expiry, tally.has_references, schedule.id, schedule.count, schedule.bytes,
         schedule.next_sequence, schedule.first.due, schedule.first.sequence);
}

struct DecodedHead {
  Message message;
  std::uint64_t bits = 0;
  std::size_t size = 0;
};

std::optional<DecodedHead> decode_head(std::string_view value) {
  FieldReader reader{ByteReader(value)};
  if (reader.in.varint() != kStoredFormat) return std::nullopt;
  DecodedHead head{.bits = reader.in.varint()};
  if ((head.bits & kReferenceBit) != 0) return std::nullopt;
  message_fields(reader, head.message, head.bits);
  if (!reader.in.ok() || head.message.kind > AddressKind::kTopic ||
      head.message.priority > Message::kHighestPriority) {
    return std::nullopt;
  }
  head.message.ends_group = (head.bits & kEndsGroupBit) != 0;
  head.size = value.size() - reader.in.rest().size();
  return head;
}

template <typename... Numbers>
std::string key_of(std::string_view prefix, Numbers... numbers) {
  std::string key;
  key.reserve(prefix.size() + (sizeof numbers + ...));
  key = prefix;
  (put_fixed(key, numbers), ...);
  return key;
}

}  // namespace

std::string_view name_of(QueueKind kind) {
  switch (kind) {
    case QueueKind::kQueue:
      return "queue";
    case QueueKind::kSubscription:
      return "subscription";
    case QueueKind::kTopic:
      return "topic";
    case QueueKind::kBacklog:
      return "backlog";
  }
  return "unknown";
}

std::string state_key(StateRow row) { return {'q', static_cast<char>(row)}; }
std::string state_key(StateRow row, std::uint64_t id) { return key_of(state_key(row), id); }

std::string failures_key(std::uint64_t queue_id, Place place) {
  return key_of(state_key(StateRow::kFailures), queue_id, place.lane, place.sequence);
}

std::string message_key(std::uint64_t queue_id, Place place) {
  return key_of("m", queue_id, place.lane, place.sequence);
}

std::string scheduled_key(std::uint64_t schedule_id, DuePlace place) {
  return key_of("s", schedule_id, place.due, place.sequence);
}

std::string body_key(std::uint64_t body_id) { return key_of("b", body_id); }

std::uint64_t last_number(std::string_view key) {
  return ByteReader(key.substr(key.size() - std::min(key.size(), sizeof(std::uint64_t))))
      .fixed<std::uint64_t>();
}

DuePlace due_place(std::string_view key) {
  return {last_number(key.substr(0, key.size() - sizeof(std::uint64_t))), last_number(key)};
}

std::string message_head(const Message& message, bool backlog_copy) {
  const std::uint64_t bits = (message.ends_group ? kEndsGroupBit : 0) | (backlog_copy ? kBacklogCopyBit : 0);
  FieldWriter writer;
  writer(kStoredFormat, bits);
  message_fields(writer, message, bits);
  return std::move(writer.out);
}

std::string encode_message(const Message& message) {
  return message_head(message, true).append(message.payload.view());
}

std::optional<Message> decode_message(std::string_view bytes) {
  std::string value(bytes);
  return take_message(value);
}

std::optional<Message> take_message(std::string& value) {
  auto head = decode_head(value);
  if (!head) return std::nullopt;
  head->message.payload = Buffer(std::move(value)).substr(head->size);
  return std::move(head->message);
}

std::optional<Message> decode_stored_message(std::string_view /*key*/, std::string_view value) {
  const auto head = decode_head(value);
  if (!head || (head->bits & kBacklogCopyBit) != 0) return std::nullopt;
  return decode_message(value);
}

std::optional<Message> decode_message_head(std::string_view value) {
  auto head = decode_head(value);
  return head ? std::optional(std::move(head->message)) : std::nullopt;
}

std::string encode_reference(Reference reference) {
  FieldWriter writer;
  writer(kStoredFormat, kReferenceBit, reference.body_id, reference.size);
  return std::move(writer.out);
}

std::optional<Reference> decode_reference(std::string_view value) {
  ByteReader in(value);
  if (in.varint() != kStoredFormat || in.varint() != kReferenceBit) return std::nullopt;
  const Reference reference{in.varint(), in.varint()};
  return in.ok() ? std::optional(reference) : std::nullopt;
}

std::string encode_definition(const Definition& definition) {
  FieldWriter writer;
  definition_fields(writer, definition);
  return std::move(writer.out);
}

std::optional<Definition> decode_definition(std::uint64_t id, std::string_view value) {
  FieldReader reader{ByteReader(value)};
  Definition definition{.id = id};
  definition_fields(reader, definition);
  if (!reader.in.ok() || definition.kind < QueueKind::kQueue || definition.kind > QueueKind::kBacklog)
    return std::nullopt;
  return definition;
}

std::string encode_tally(const Tally& tally) {
  FieldWriter writer;
  tally_fields(writer, tally);
  return std::move(writer.out);
}

std::optional<Tally> decode_tally(std::string_view value) {
  FieldReader reader{ByteReader(value)};
  Tally tally;
  tally_fields(reader, tally);
  const auto sound = [](const LaneTally& lane) { return lane.lane < kLanes && !lane.spans.empty(); };
  if (!reader.in.ok() || !std::all_of(tally.lanes.begin(), tally.lanes.end(), sound)) return std::nullopt;
  return tally;
}

}  // namespace baton::queues
