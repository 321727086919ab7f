#include <list>

#include "broker/amqp/payload.h"
#include "broker/amqp/sections.h"
#include "broker/queues/address.h"

// What the names in a selector stand for in an AMQP message.
namespace baton::amqp {
namespace {

class SelectorFields {
 public:
  SelectorFields(const queues::Message& message, std::uint32_t failed_deliveries)
      : message_(message), sections_(message.payload), failed_deliveries_(failed_deliveries) {}

  Selector::Value find(std::string_view name) {
    if (name.starts_with("JMS") || name.starts_with("AMQ") || name.starts_with("_AMQ"))
      if (auto value = built_in(name)) return *value;
    const Value value = lookup(sections_.application_properties, name);
    if (value.null() && name.starts_with("m."))
      return selector_value(lookup(sections_.annotations, name.substr(2)));
    return selector_value(value);
  }

 private:
  std::optional<Selector::Value> built_in(std::string_view name) {
    using namespace std::string_view_literals;
    const bool durable = Items(sections_.header).next().is_true();
    const auto fields = fields_of<property::kFields>(sections_.properties);
    if (name == "JMSPriority" || name == "AMQPriority") return std::int64_t{message_.priority};
    if (name == "JMSDeliveryMode") return durable ? "PERSISTENT"sv : "NON_PERSISTENT"sv;
    if (name == "AMQDurable") return durable ? "DURABLE"sv : "NON_DURABLE"sv;
    if (name == "JMSMessageID" || name == "AMQUserID") return jms_id(fields[property::kMessageId]);
    if (name == "JMSCorrelationID") return jms_id(fields[property::kCorrelationId]);
    if (name == "JMSType") return selector_value(fields[property::kSubject]);
    if (name == "JMSTimestamp" || name == "AMQTimestamp")
      return fields[property::kCreationTime].integer().value_or(0);
    if (name == "JMSExpiration" || name == "AMQExpiration")
      return to_millis(message_.expires_at.value_or(WallTime{}));
    if (name == "JMSRedelivered") return failed_deliveries_ > 0;
    if (name == "JMSXDeliveryCount") return std::int64_t{failed_deliveries_} + 1;
    if (name == "JMSXGroupID") return selector_value(fields[property::kGroupId]);
    if (name == "JMSXGroupSeq")
      return message_.ends_group ? std::int64_t{-1} : selector_value(fields[property::kGroupSequence]);
    if (name == "JMSXUserID" && !fields[property::kUserId].null()) return fields[property::kUserId].text();
    if (name == "AMQSize") return static_cast<std::int64_t>(message_.payload.size());
    if (name == "_AMQ_ORIG_QUEUE" && message_.origin) return std::string_view(message_.origin->queue);
    if (name == "_AMQ_ORIG_ADDRESS" && message_.origin) return queues::split_name(message_.address).address;
    return std::nullopt;
  }

  // As a JMS client shows an ID that is not a string.
  Selector::Value jms_id(const Value& id) {
    const char* prefix = id.type() == Type::kUuid       ? "ID:AMQP_UUID:"
                         : id.type() == Type::kUnsigned ? "ID:AMQP_ULONG:"
                         : id.type() == Type::kBinary   ? "ID:AMQP_BINARY:"
                                                        : nullptr;
    if (prefix == nullptr) return selector_value(id);
    return std::string_view(texts_.emplace_back(prefix + id_text(id)));
  }

  const queues::Message& message_;
  Sections sections_;
  std::uint32_t failed_deliveries_;
  std::list<std::string> texts_;
};

}  // namespace

queues::Filter compile_selector(const std::string& selector) {
  return [compiled = Selector(selector)](const queues::Message& message, std::uint32_t failed_deliveries) {
    SelectorFields fields(message, failed_deliveries);
    return compiled.matches([&fields](std::string_view name) { return fields.find(name); });
  };
}

}  // namespace baton::amqp
