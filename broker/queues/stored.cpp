#include "broker/queues/stored.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/error.h"
#include "broker/queues/stored.pb.h"

namespace baton::queues {
namespace {

// The tag that starts a row of Table::kMessages. A row without additions keeps the first tag at every level.
constexpr std::uint64_t kPackedTag = 1;
constexpr std::uint64_t kWithAdditionsTag = 2;  // A sized stored::MessageAdditions follows the packed fields.
// The tag 3 is kPartHead.

// The first byte of a protobuf definition. A packed one starts with its QueueKind, which is never 0.
constexpr char kProtobufTag = 0;

// The bits after the tag in a message's row.
constexpr std::uint64_t kEndsGroupBit = 1;
constexpr std::uint64_t kReferenceBit = 2;
constexpr std::uint64_t kBacklogCopyBit = 4;

// What level 1 stores in place of a dead message's count of failures.
constexpr std::uint32_t kRejectedAtLevel1 = 0xffffffff;
constexpr std::uint32_t kMaxDeliveriesAtLevel1 = 0xfffffffe;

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
  void field(const SubqueueTally& subqueue) {
    (*this)(subqueue.subqueue, subqueue.count, subqueue.bytes, subqueue.oldest, subqueue.spans);
  }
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
  void field(SubqueueTally& subqueue) {
    (*this)(subqueue.subqueue, subqueue.count, subqueue.bytes, subqueue.oldest, subqueue.spans);
  }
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
  fields(tally.subqueues, tally.first_expiry, tally.has_references, schedule.id, schedule.count,
         schedule.bytes, schedule.next_sequence, schedule.first.due, schedule.first.sequence);
}

bool parse(google::protobuf::MessageLite& message, std::string_view bytes) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

stored::Policy to_protobuf(const PolicyChange& policy) {
  stored::Policy row;
  for (const config::PolicyField& field : config::policy_fields()) {
    if (!field.is_set(policy)) continue;
    stored::Policy::Field& added = *row.add_fields();
    added.set_name(std::string(field.name));
    added.set_text(field.text(policy));
  }
  return row;
}

std::optional<PolicyChange> from_protobuf(const stored::Policy& row) {
  PolicyChange policy;
  try {
    for (const stored::Policy::Field& stored : row.fields()) {
      const config::PolicyField* field = config::find_policy_field(stored.name());
      if (field == nullptr) return std::nullopt;
      field->load(policy, stored.text());
    }
  } catch (const UsageError&) {
    return std::nullopt;
  }
  return policy;
}

stored::Definition to_protobuf(const Definition& definition) {
  stored::Definition row;
  row.set_kind(static_cast<std::uint32_t>(definition.kind));
  row.set_name(definition.name);
  row.set_address(definition.address);
  row.set_selector(definition.selector);
  row.set_ignored_sender(definition.ignored_sender);
  row.mutable_patterns()->Add(definition.patterns.begin(), definition.patterns.end());
  row.set_temporary(definition.temporary);
  row.set_shared(definition.shared);
  row.set_paused(definition.paused);
  row.set_deleted(definition.deleted);

  row.set_auto_created(definition.auto_created);
  *row.mutable_policy() = to_protobuf(definition.policy);
  return row;
}

Definition from_protobuf(const stored::Definition& row, PolicyChange policy) {
  return {.kind = static_cast<QueueKind>(std::min<std::uint32_t>(row.kind(), 0xff)),
          .name = row.name(),
          .address = row.address(),
          .selector = row.selector(),
          .ignored_sender = row.ignored_sender(),
          .patterns = {row.patterns().begin(), row.patterns().end()},
          .temporary = row.temporary(),
          .shared = row.shared(),
          .paused = row.paused(),
          .deleted = row.deleted(),
          .auto_created = row.auto_created(),
          .policy = std::move(policy)};
}

std::string packed_head(std::uint64_t tag, const Message& message, bool backlog_copy) {
  const std::uint64_t bits = (message.ends_group ? kEndsGroupBit : 0) | (backlog_copy ? kBacklogCopyBit : 0);
  FieldWriter writer;
  writer(tag, bits);
  message_fields(writer, message, bits);
  return std::move(writer.out);
}

std::string head_with(const stored::MessageAdditions& additions, const Message& message, bool backlog_copy) {
  std::string head = packed_head(kWithAdditionsTag, message, backlog_copy);
  put_sized(head, additions.SerializeAsString());
  return head;
}

struct DecodedHead {
  Message message;
  std::uint64_t bits = 0;
  std::optional<Reference> body;
  std::size_t size = 0;
};

std::optional<DecodedHead> decode_head(std::string_view value) {
  FieldReader reader{ByteReader(value)};
  const std::uint64_t tag = reader.in.varint();
  if (tag != kPackedTag && tag != kWithAdditionsTag) return std::nullopt;
  DecodedHead head{.bits = reader.in.varint()};
  if ((head.bits & kReferenceBit) != 0) return std::nullopt;
  message_fields(reader, head.message, head.bits);
  if (tag == kWithAdditionsTag) {
    stored::MessageAdditions additions;
    if (!parse(additions, reader.in.sized())) return std::nullopt;
    if (additions.has_body()) head.body = Reference{additions.body().body_id(), additions.body().size()};
    if (additions.has_parts()) {
      const stored::PartsReference& parts = additions.parts();
      head.message.parts = std::make_shared<Parts>(
          Parts{parts.id(), parts.count(), parts.bytes(), parts.body_bytes(), parts.in_sections()});
    }
  }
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
  return key_of(state_key(StateRow::kFailures), queue_id, place.subqueue, place.sequence);
}

std::string encode_delivery_state(DeliveryState state, FeatureLevel level) {
  FieldWriter writer;
  if (!state.dead) {
    writer(state.failures);
  } else if (level >= FeatureLevel::k2) {
    writer(state.failures, *state.dead);
  } else {
    writer(*state.dead == DeadCause::kRejected ? kRejectedAtLevel1 : kMaxDeliveriesAtLevel1);
  }
  return std::move(writer.out);
}

DeliveryState decode_delivery_state(std::string_view value) {
  FieldReader reader{ByteReader(value)};
  DeliveryState state;
  reader(state.failures);
  if (state.failures == kRejectedAtLevel1) return {.dead = DeadCause::kRejected};
  if (state.failures == kMaxDeliveriesAtLevel1) return {.dead = DeadCause::kMaxDeliveries};
  if (!reader.in.rest().empty()) reader(state.dead.emplace());
  return state;
}

void log_move(Changes& changes, std::uint64_t rows) { changes.erase(state_key(StateRow::kMoved, rows)); }

void log_send(Changes& changes, std::uint64_t rows) { changes.erase(state_key(StateRow::kSent, rows)); }

std::optional<std::uint64_t> logged_rows(const Change& change, StateRow note) {
  if (change.operation != Operation::kErase || !change.key.starts_with(state_key(note))) return std::nullopt;
  return last_number(change.key);
}

std::string message_key(std::uint64_t queue_id, Place place) {
  return key_of("m", queue_id, place.subqueue, place.sequence);
}

std::string scheduled_key(std::uint64_t schedule_id, DuePlace place) {
  return key_of("s", schedule_id, place.due, place.sequence);
}

std::string body_key(std::uint64_t body_id) { return key_of("b", body_id); }

std::string part_key(std::uint64_t body_id, std::uint64_t index) { return key_of("p", body_id, index); }

bool is_body_key(std::string_view key) { return key.starts_with('b'); }
bool is_part_key(std::string_view key) { return key.starts_with('p'); }
bool is_scheduled_key(std::string_view key) { return key.starts_with('s'); }

bool is_due_key(std::string_view key) {
  constexpr std::size_t kSubqueueAt = 1 + sizeof(std::uint64_t);
  return key.starts_with('m') && key.size() > kSubqueueAt && key[kSubqueueAt] % 2 == 1;
}

std::uint64_t first_number(std::string_view key) {
  ByteReader in(key);
  in.take(1);
  return in.fixed<std::uint64_t>();
}

std::uint64_t last_number(std::string_view key) {
  return ByteReader(key.substr(key.size() - std::min(key.size(), sizeof(std::uint64_t))))
      .fixed<std::uint64_t>();
}

DuePlace due_place(std::string_view key) {
  return {last_number(key.substr(0, key.size() - sizeof(std::uint64_t))), last_number(key)};
}

std::string message_head(const Message& message, bool backlog_copy) {
  return packed_head(kPackedTag, message, backlog_copy);
}

std::string body_head(const Message& message) {
  if (!message.parts) return message_head(message, false);
  stored::MessageAdditions additions;
  stored::PartsReference& parts = *additions.mutable_parts();
  parts.set_id(message.parts->id);
  parts.set_count(message.parts->count);
  parts.set_bytes(message.parts->bytes);
  parts.set_body_bytes(message.parts->body_bytes);
  parts.set_in_sections(message.parts->in_sections);
  return head_with(additions, message, false);
}

bool is_backlog_copy(std::string_view value) {
  const auto head = decode_head(value);
  return head && (head->bits & kBacklogCopyBit) != 0;
}

std::string encode_sharing_message(const Message& message, bool backlog_copy, Reference body) {
  stored::MessageAdditions additions;
  additions.mutable_body()->set_body_id(body.body_id);
  additions.mutable_body()->set_size(body.size);
  return head_with(additions, message, backlog_copy);
}

std::optional<SharingMessage> decode_sharing_message(std::string_view value) {
  if (ByteReader(value).varint() != kWithAdditionsTag) return std::nullopt;
  auto head = decode_head(value);
  if (!head || !head->body) return std::nullopt;
  return SharingMessage{std::move(head->message), *head->body};
}

std::optional<Message> decode_message(std::string_view bytes) {
  std::string value(bytes);
  return take_message(value);
}

std::optional<Message> take_message(std::string& value) {
  auto head = decode_head(value);
  if (!head || head->body) return std::nullopt;
  head->message.payload = Buffer(std::move(value)).substr(head->size);
  return std::move(head->message);
}

std::optional<Message> message_in_row(const Buffer& value) {
  auto head = decode_head(value);
  if (!head || head->body) return std::nullopt;
  head->message.payload = value.substr(head->size);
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
  writer(kPackedTag, kReferenceBit, reference.body_id, reference.size);
  return std::move(writer.out);
}

std::optional<Reference> decode_reference(std::string_view value) {
  ByteReader in(value);
  if (in.varint() != kPackedTag || in.varint() != kReferenceBit) return std::nullopt;
  const Reference reference{in.varint(), in.varint()};
  return in.ok() ? std::optional(reference) : std::nullopt;
}

std::string encode_policy(const PolicyChange& policy) { return to_protobuf(policy).SerializeAsString(); }

std::optional<PolicyChange> decode_policy(std::string_view value) {
  stored::Policy row;
  return parse(row, value) ? from_protobuf(row) : std::nullopt;
}

std::string encode_definition(const Definition& definition, FeatureLevel level) {
  if (level >= FeatureLevel::k2) return kProtobufTag + to_protobuf(definition).SerializeAsString();
  FieldWriter writer;
  definition_fields(writer, definition);
  return std::move(writer.out);
}

std::optional<Definition> decode_definition(std::uint64_t id, std::string_view value) {
  Definition definition;
  if (value.starts_with(kProtobufTag)) {
    stored::Definition row;
    auto policy = parse(row, value.substr(1)) ? from_protobuf(row.policy()) : std::nullopt;
    if (!policy) return std::nullopt;
    definition = from_protobuf(row, std::move(*policy));
  } else {
    FieldReader reader{ByteReader(value)};
    definition_fields(reader, definition);
    if (!reader.in.ok()) return std::nullopt;
  }
  if (definition.kind < QueueKind::kQueue || definition.kind > QueueKind::kBacklog) return std::nullopt;
  definition.id = id;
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
  const auto sound = [](const SubqueueTally& subqueue) {
    return subqueue.subqueue < kSubqueues && !subqueue.spans.empty();
  };
  if (!reader.in.ok() || !std::all_of(tally.subqueues.begin(), tally.subqueues.end(), sound))
    return std::nullopt;
  return tally;
}

}  // namespace baton::queues
