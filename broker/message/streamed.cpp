#include "broker/message/streamed.h"

#include <utility>

#include "base/bytes.h"
#include "broker/message/refused.h"
#include "broker/message/sections.h"

namespace baton {
namespace {

// Longer than the name of any section.
constexpr std::size_t kLongestDescriptor = 32;
constexpr char kShortBinaryCode = '\xa0';
constexpr char kLongBinaryCode = '\xb0';

[[noreturn]] void refuse_as_not_binary() {
  throw Refused(Refused::Why::kMalformed, "its body is neither data sections nor one binary value");
}

// A Core consumer must get such a body in another encoding, for which all of it is needed.
bool needs_converting(const amqp::Sections& sections) {
  constexpr std::int64_t kCorePlain = 0;
  constexpr std::int64_t kCoreBytes = 4;
  const auto kept =
      fields_of<amqp::remainder::kFields>(lookup(sections.delivery_annotations, amqp::kCoreRemainder));
  if (const auto type = kept[amqp::remainder::kType].integer())
    return (type != kCorePlain && type != kCoreBytes) || !kept[amqp::remainder::kBody].null();
  return fields_of<amqp::property::kContentType + 1>(sections.properties).back().text() ==
         "application/x-java-serialized-object";
}

}  // namespace

Outline outline_of_sections(std::string_view start) {
  const amqp::Sections sections(start);
  Outline outline{.in_sections = true};
  for (const amqp::Value& section : {sections.header, sections.delivery_annotations, sections.annotations,
                                     sections.properties, sections.application_properties})
    if (!section.null()) outline.head_bytes += section.encoded().size();
  outline.address = fields_of<amqp::property::kTo + 1>(sections.properties).back().text();

  std::string_view body = start.substr(outline.head_bytes);
  const BodyScanner::Run first = BodyScanner().next(body);
  if (first.kind != BodyScanner::Kind::kSectionHead || body.empty()) refuse_as_not_binary();
  if (needs_converting(sections))
    throw Refused(Refused::Why::kUnsupported, "its body is a Java object, or was not sent as bytes");
  return outline;
}

std::string_view footer_of_streamed(std::string_view payload) {
  const amqp::Sections sections(payload);
  if (sections.body.null()) return {};
  return payload.substr(payload.size() - sections.body.encoded().size() - sections.rest.size());
}

BodyScanner::Run BodyScanner::next(std::string_view& bytes) {
  if (section_ == amqp::Descriptor::kFooter) return {Kind::kFooter, std::exchange(bytes, {})};
  if (body_left_ > 0) {
    const std::string_view body = bytes.substr(0, body_left_);
    bytes.remove_prefix(body.size());
    body_left_ -= body.size();
    return {Kind::kBody, body};
  }
  if (std::exchange(head_complete_, false)) {
    head_.clear();
    descriptor_bytes_ = 0;
  }
  for (; !bytes.empty() && !head_complete_; bytes.remove_prefix(1)) {
    head_ += bytes.front();
    descriptor_bytes_ == 0 ? read_descriptor() : read_size();
  }
  return {section_ == amqp::Descriptor::kFooter ? Kind::kFooter : Kind::kSectionHead,
          head_complete_ ? std::string_view(head_) : std::string_view()};
}

void BodyScanner::read_descriptor() {
  using amqp::Descriptor;
  if (head_.front() != 0 || head_.size() > kLongestDescriptor) refuse_as_not_binary();
  std::string_view descriptor = std::string_view(head_).substr(1);
  if (amqp::Value::read(descriptor).type() == amqp::Type::kInvalid) return;

  const std::string empty_section = head_ + std::string(amqp::encode::kNull);
  std::string_view encoded = empty_section;
  const Descriptor section = amqp::Value::read(encoded).descriptor();
  const bool first = section_ == Descriptor::kUnknown;
  const bool allowed = section == Descriptor::kData
                           ? section_ != Descriptor::kValue
                           : section == (first ? Descriptor::kValue : Descriptor::kFooter);
  if (!allowed) refuse_as_not_binary();
  section_ = section;
  descriptor_bytes_ = head_.size();
  head_complete_ = section == Descriptor::kFooter;
}

void BodyScanner::read_size() {
  const char code = head_[descriptor_bytes_];
  if (code != kShortBinaryCode && code != kLongBinaryCode) refuse_as_not_binary();
  ByteReader size(std::string_view(head_).substr(descriptor_bytes_ + 1));
  if (size.rest().size() < (code == kShortBinaryCode ? 1 : sizeof(std::uint32_t))) return;
  body_left_ = code == kShortBinaryCode ? size.fixed<std::uint8_t>() : size.fixed<std::uint32_t>();
  head_complete_ = true;
}

}  // namespace baton
