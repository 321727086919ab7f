#include "import/messages/export_reader.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <optional>
#include <utility>

#include "base/base64.h"
#include "base/ids.h"
#include "broker/core/text.h"
#include "broker/core/values.h"
#include "import/messages/xml_stream.h"

namespace baton::message_import {
namespace {

using core::Malformed;
using core::ValueTag;

template <typename Number>
Number number_in(const XmlElement& element, std::string_view attribute) {
  const std::string text = element.required(attribute);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size())
    throw Malformed("{}=\"{:.100}\" is not a number of the right type", attribute, text);
  return number;
}

// Artemis uses base64's alphabet for URLs. It encodes a large body in pieces, each with its own padding.
std::string decoded(std::string& text) {
  const auto blank = [](char each) { return static_cast<unsigned char>(each) <= ' '; };
  std::erase_if(text, blank);
  for (char& each : text) each = each == '-' ? '+' : each == '_' ? '/' : each;
  std::string bytes;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view piece = rest.substr(0, rest.find_first_not_of('=', rest.find('=')));
    const auto part = piece.size() % 4 == 0 ? from_base64(piece) : std::nullopt;
    if (!part) throw Malformed("a body or a property of bytes is not base64");
    bytes += *part;
    rest.remove_prefix(piece.size());
  }
  return bytes;
}

core::BodyType body_type(std::string_view name) {
  using enum core::BodyType;
  constexpr std::array<std::pair<std::string_view, core::BodyType>, 6> kTypes{{{"default", kPlain},
                                                                               {"object", kObject},
                                                                               {"text", kText},
                                                                               {"bytes", kBytes},
                                                                               {"map", kMap},
                                                                               {"stream", kStream}}};
  for (const auto& [known, type] : kTypes)
    if (name == known) return type;
  throw Malformed("\"{:.100}\" is not a type of message", name);
}

void add_property(core::PropertyWriter& out, const XmlElement& element) {
  const std::string name = element.required("name");
  std::string value = element.required("value");
  const std::string type = element.find("type").value_or("");
  if (type == "string" || type == "simple-string") {
    out.add_text(name, value);
  } else if (type == "bytes" && value == "_AMQ_NULL") {
    out.add(name, ValueTag::kNull);
  } else if (type == "bytes") {
    out.add(name, ValueTag::kBytes).bytes(decoded(value));
  } else if (type == "boolean" && (value == "true" || value == "false")) {
    out.add(name, ValueTag::kBoolean).flag(value == "true");
  } else if (type == "byte") {
    out.add(name, ValueTag::kByte).i8(number_in<std::int8_t>(element, "value"));
  } else if (type == "short") {
    out.add(name, ValueTag::kShort).i16(number_in<std::int16_t>(element, "value"));
  } else if (type == "integer") {
    out.add(name, ValueTag::kInt).i32(number_in<std::int32_t>(element, "value"));
  } else if (type == "long") {
    out.add(name, ValueTag::kLong).i64(number_in<std::int64_t>(element, "value"));
  } else if (type == "float") {
    out.add(name, ValueTag::kFloat).i32(std::bit_cast<std::int32_t>(number_in<float>(element, "value")));
  } else if (type == "double") {
    out.add(name, ValueTag::kDouble).i64(std::bit_cast<std::int64_t>(number_in<double>(element, "value")));
  } else if (const std::string unit = core::to_utf16(value); type.empty() && unit.size() == 2) {
    // Artemis names no type for a character.
    out.add(name, ValueTag::kCharacter).i8(unit[1]).i8(unit[0]);
  } else {
    throw Malformed("the property \"{:.100}\" cannot have the type \"{:.100}\" and the value \"{:.100}\"",
                    name, type, value);
  }
}

class ExportHandler final : public XmlHandler {
 public:
  explicit ExportHandler(const std::function<void(const ExportedMessage&)>& on_message)
      : on_message_(on_message) {}

  SourceQueues take_queues() { return std::move(queues_); }

 private:
  enum class Tag {
    kDocument,
    kRoot,
    kBindings,
    kAddress,
    kBinding,
    kMessages,
    kMessage,
    kProperties,
    kProperty,
    kQueues,
    kQueue,
    kBody
  };
  struct Rule {
    Tag parent;
    std::string_view name;
    Tag tag;
  };
  // Any other element is refused, since it might hold messages.
  static constexpr std::array<Rule, 11> kRules{{
      {Tag::kProperties, "property", Tag::kProperty},
      {Tag::kMessages, "message", Tag::kMessage},
      {Tag::kMessage, "properties", Tag::kProperties},
      {Tag::kMessage, "queues", Tag::kQueues},
      {Tag::kMessage, "body", Tag::kBody},
      {Tag::kQueues, "queue", Tag::kQueue},
      {Tag::kDocument, "activemq-journal", Tag::kRoot},
      {Tag::kRoot, "bindings", Tag::kBindings},
      {Tag::kRoot, "messages", Tag::kMessages},
      {Tag::kBindings, "address-binding", Tag::kAddress},
      {Tag::kBindings, "queue-binding", Tag::kBinding},
  }};

  void on_start(const XmlElement& element) override {
    const auto* rule = std::ranges::find_if(
        kRules, [&](const Rule& each) { return each.parent == open_.back() && each.name == element.name; });
    if (rule == kRules.end())
      throw Malformed("<{:.100}> has no place here in the output of Artemis 2's `artemis data exp`",
                      element.name);
    open_.push_back(rule->tag);
    if (rule->tag == Tag::kProperty) add_property(*properties_, element);
    // Artemis exports an AMQP client's message without a body as a BytesMessage, but keeps its JMS type.
    if (rule->tag == Tag::kProperty && element.find("name") == "JMS_AMQP_MA_x-opt-jms-msg-type")
      typeless_ = element.find("value") == "0";
    if (rule->tag == Tag::kBinding) add_binding(element);
    if (rule->tag == Tag::kMessage) begin_message(element);
    if (rule->tag == Tag::kQueue) add_to_queue(element.required("name"));
    if (rule->tag == Tag::kBody) has_body_ = true;
    if (rule->tag == Tag::kMessages) has_messages_ = true;
  }

  void on_text(std::string_view text) override {
    if (open_.back() == Tag::kBody) body_ += text;
  }

  void on_end() override {
    const Tag tag = open_.back();
    open_.pop_back();
    if (tag == Tag::kRoot && !has_messages_) throw Malformed("the export has no <messages>");
    if (tag != Tag::kMessage) return;
    if (!has_body_ || message_.queues.empty())
      throw Malformed("message {} has no {}", message_.headers.id, has_body_ ? "queue" : "body");
    message_.body = decoded(body_);
    if (std::exchange(typeless_, false) && message_.body.empty())
      message_.headers.type = core::BodyType::kPlain;
    if (body_.capacity() > kMiB) std::string().swap(body_);
    on_message_(message_);
  }

  void add_binding(const XmlElement& element) {
    const std::string name = element.required("name");
    const std::string routing = element.required("routing-type");
    if (routing != "ANYCAST" && routing != "MULTICAST")
      throw Malformed("\"{:.100}\" is not a routing type", routing);
    queues_[name] = {.name = name,
                     .address = element.required("address"),
                     .filter = element.find("filter-string").value_or(""),
                     .multicast = routing == "MULTICAST"};
  }

  void begin_message(const XmlElement& element) {
    message_.headers = {.id = number_in<std::int64_t>(element, "id"),
                        .type = body_type(element.required("type")),
                        .durable = true,
                        .expires_at_ms = number_in<std::int64_t>(element, "expiration"),
                        .timestamp_ms = number_in<std::int64_t>(element, "timestamp"),
                        .priority = number_in<std::int8_t>(element, "priority")};
    message_.user_id.clear();
    if (const auto text = element.find("user-id")) {
      const auto uuid = Uuid::parse(*text);
      if (!uuid) throw Malformed("user-id=\"{:.100}\" is not a UUID", *text);
      put_fixed(message_.user_id, uuid->high);
      put_fixed(message_.user_id, uuid->low);
    }
    message_.properties.clear();
    properties_.emplace(writer_);
    message_.queues.clear();
    body_.clear();
    has_body_ = false;
  }

  // Artemis makes up a name, and writes no binding, for a queue whose definition its journal has lost.
  void add_to_queue(const std::string& name) {
    auto [entry, unbound] = queues_.try_emplace(name);
    if (unbound) entry->second = {.name = name, .address = name};
    ++entry->second.messages;
    message_.queues.push_back(&entry->second);
  }

  const std::function<void(const ExportedMessage&)>& on_message_;
  SourceQueues queues_;
  std::vector<Tag> open_{Tag::kDocument};
  ExportedMessage message_;
  core::Writer writer_{message_.properties};
  std::optional<core::PropertyWriter> properties_;
  std::string body_;  // Still encoded.
  bool has_body_ = false;
  bool typeless_ = false;
  bool has_messages_ = false;
};

}  // namespace

SourceQueues read_export(const std::filesystem::path& file,
                         const std::function<void(const ExportedMessage&)>& on_message) {
  ExportHandler handler(on_message);
  read_xml(file, handler);
  return handler.take_queues();
}

}  // namespace baton::message_import
