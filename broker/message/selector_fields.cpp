#include <list>
#include <vector>

#include "broker/message/address.h"
#include "broker/message/payload.h"
#include "broker/message/sections.h"

// What the names in a selector stand for in an AMQP message.
namespace baton {
namespace {

using namespace amqp;

class SelectorFields {
 public:
  SelectorFields(const Message& message, std::uint32_t failed_deliveries)
      : message_(message), sections_(message.payload), failed_deliveries_(failed_deliveries) {}

  Selector::Value find(std::string_view name) {
    if (name.starts_with("JMS") || name.starts_with("AMQ") || name.starts_with("_AMQ"))
      if (auto value = built_in(name)) return *value;
    const Value value = lookup(sections_.application_properties, name);
    // Never NULL, or a Core consumer's no-local would leave out all that came over AMQP.
    if (value.null() && name == "__AMQ_CID") {
      const Value kept = lookup(sections_.delivery_annotations, kCoreRemainder);
      return fields_of<remainder::kFields>(kept)[remainder::kConnectionId].text();
    }
    if (value.null() && name.starts_with("m.")) return annotation(name.substr(2));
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
    if (name == "JMSMessageID" || name == "AMQUserID") return message_id(fields[property::kMessageId]);
    if (name == "JMSCorrelationID") return correlation_id(fields[property::kCorrelationId]);
    if (name == "JMSType") return selector_value(fields[property::kSubject]);
    if (name == "JMSTimestamp" || name == "AMQTimestamp")
      return fields[property::kCreationTime].integer().value_or(0);
    if (name == "JMSExpiration" || name == "AMQExpiration")
      return to_millis(message_.expires_at.value_or(WallTime{}));
    if (name == "JMSRedelivered") return failed_deliveries_ > 0;
    if (name == "JMSXDeliveryCount") return std::int64_t{failed_deliveries_} + 1;
    if (name == "JMSXGroupID" || name == "AMQGroupID") return selector_value(fields[property::kGroupId]);
    if (name == "JMSXGroupSeq")
      return message_.ends_group ? std::int64_t{-1} : selector_value(fields[property::kGroupSequence]);
    if (name == "JMSXUserID" && !fields[property::kUserId].null()) return fields[property::kUserId].text();
    if (name == "AMQSize") return static_cast<std::int64_t>(message_.size());
    if (name == "AMQAddress") return split_name(message_.address).address;
    // A dead letter that was imported has these as annotations or as properties.
    const auto has = [this](std::string_view key) {
      return message_.origin || !lookup(sections_.annotations, key).null();
    };
    if (name == "_AMQ_ORIG_QUEUE" && has(kOriginQueue)) return annotation(kOriginQueue);
    if (name == "_AMQ_ORIG_ADDRESS" && (message_.relocated || has(kOriginAddress)))
      return annotation(kOriginAddress);
    return std::nullopt;
  }

  // As a consumer gets it. Those about a dead letter's origin are not in the stored payload.
  [[nodiscard]] Selector::Value annotation(std::string_view name) const {
    if (const auto& origin = message_.origin) {
      if (name == kOriginQueue) return std::string_view(origin->queue);
      if (name == kOriginAddress) return split_name(message_.address).address;
      if (name == kOriginCause) return name_of(origin->cause);
    }
    if (message_.relocated && name == kOriginAddress) return split_name(message_.address).address;
    return selector_value(lookup(sections_.annotations, name));
  }

  // As Qpid JMS shows it, as Artemis matches it, and a string also as it was sent.
  Selector::Value message_id(const Value& id) {
    if (id.null()) return {};
    const std::string text = id_text(id);
    const bool prefixed = text.starts_with("ID:");
    const bool is_string = id.type() == Type::kString || id.type() == Type::kSymbol;
    std::vector spellings{is_string && !prefixed ? "ID:AMQP_NO_PREFIX:" + text : jms_id_text(id)};
    if (!prefixed) spellings.push_back("ID:" + text);
    if (is_string) spellings.push_back(text);
    return Selector::Spellings{texts_.emplace_back(std::move(spellings))};
  }

  // As Qpid JMS shows it, and a string also as it was sent.
  Selector::Value correlation_id(const Value& id) {
    if (id.null()) return {};
    const bool is_string = id.type() == Type::kString || id.type() == Type::kSymbol;
    if (is_string && !id.text().starts_with("ID:AMQP_")) return id.text();
    std::vector spellings{jms_id_text(id)};
    if (is_string) spellings.emplace_back(id.text());
    return Selector::Spellings{texts_.emplace_back(std::move(spellings))};
  }

  const Message& message_;
  Sections sections_;
  std::uint32_t failed_deliveries_;
  std::list<std::vector<std::string>> texts_;
};

}  // namespace

Filter compile_selector(const std::string& selector) {
  return [compiled = Selector(selector)](const Message& message, std::uint32_t failed_deliveries) {
    SelectorFields fields(message, failed_deliveries);
    return compiled.matches([&fields](std::string_view name) { return fields.find(name); });
  };
}

}  // namespace baton
