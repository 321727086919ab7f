#include "broker/core/bodies.h"

#include <zlib.h>

#include <algorithm>
#include <utility>

#include "base/parse.h"
#include "broker/core/text.h"
#include "broker/core/values.h"
#include "broker/message/sections.h"

namespace baton::core {
namespace {

using amqp::Descriptor;
using amqp::Type;

constexpr std::uint8_t kLongList = 0xd0;
constexpr std::uint8_t kLongMap = 0xd1;

// ---- To AMQP

void begin_section(std::string& out, Descriptor section) { out += amqp::encode::described(section, {}); }

void append_binary(std::string& out, AmqpBody former, std::string_view bytes) {
  begin_section(out, former == AmqpBody::kBinary ? Descriptor::kValue : Descriptor::kData);
  append_amqp(out, {ValueTag::kBytes, bytes});
}

// `fill` appends the items, and returns how many.
template <typename Fill>
void append_compound(std::string& out, std::uint8_t code, const Fill& fill) {
  Writer writer(out);
  writer.i8(code).sized([&] {
    const std::size_t count_at = out.size();
    writer.count(0);
    writer.set_count(count_at, fill());
  });
}

bool append_text(std::string& out, AmqpBody former, Reader& in) {
  if (in.empty() || !in.flag()) {
    if (former != AmqpBody::kNone) out += amqp::encode::described(Descriptor::kValue, amqp::encode::kNull);
    return true;
  }
  if (former == AmqpBody::kData) {
    std::string text;
    const bool exact = append_utf8(text, in.bytes());
    append_binary(out, former, text);
    return exact;
  }
  begin_section(out, Descriptor::kValue);
  return append_amqp_string(out, in.bytes());
}

bool append_map(std::string& out, Reader& in) {
  bool exact = true;
  begin_section(out, Descriptor::kValue);
  append_compound(out, kLongMap, [&] {
    std::size_t count = 0;
    if (in.empty()) return count;
    for (PropertyReader entries(in); entries.left() > 0; count += 2) {
      const Property entry = entries.next();
      exact &= append_amqp_string(out, entry.name);
      exact &= append_amqp(out, entry.value);
    }
    return count;
  });
  return exact;
}

bool append_stream(std::string& out, AmqpBody former, Reader& in) {
  bool exact = true;
  begin_section(out, former == AmqpBody::kSequence ? Descriptor::kSequence : Descriptor::kValue);
  append_compound(out, kLongList, [&] {
    std::size_t count = 0;
    for (; !in.empty(); ++count) {
      const ValueTag tag{in.i8()};
      if (tag != ValueTag::kString) {
        exact &= append_amqp(out, TypedValue::read(tag, in)) && tag != ValueTag::kNull;
      } else {
        exact &= in.flag() ? append_amqp_string(out, in.string_as_utf16()) : append_amqp(out, {});
      }
    }
    return count;
  });
  return exact;
}

// A message without a type has a string if Artemis's own API wrote one, and else any bytes.
bool holds_one_string(std::string_view body) {
  constexpr std::size_t kBeforeText = 1 + sizeof(std::uint32_t);
  return body.size() >= kBeforeText && body.front() == 1 &&
         ByteReader(body.substr(1)).fixed<std::uint32_t>() == body.size() - kBeforeText;
}

bool append_by_type(std::string& out, BodyType type, AmqpBody former, Reader& in) {
  if (type == BodyType::kText || (type == BodyType::kPlain && holds_one_string(in.rest())))
    return append_text(out, type == BodyType::kText ? former : AmqpBody::kUnknown, in);
  if (type == BodyType::kMap) return append_map(out, in);
  if (type == BodyType::kStream) return append_stream(out, former, in);
  if (in.empty() && (type == BodyType::kPlain || type == BodyType::kObject || former == AmqpBody::kNone))
    return true;
  if (type == BodyType::kObject) {
    const std::string_view object = in.bytes();
    append_binary(out, former, object);
    return !object.empty();
  }
  append_binary(out, former, in.take(std::ssize(in.rest())));
  return true;
}

// ---- To Core

// Calls `visit` with each section of the body.
template <typename Visit>
void for_each_section(const amqp::Sections& sections, const Visit& visit) {
  std::string_view rest = sections.rest;
  for (amqp::Value section = sections.body; section.descriptor() == sections.body.descriptor();
       section = amqp::Value::read(rest)) {
    visit(section);
    if (rest.empty()) return;
  }
}

AmqpBody form_of(const amqp::Value& body) {
  if (body.descriptor() == Descriptor::kData) return AmqpBody::kData;
  if (body.descriptor() == Descriptor::kSequence) return AmqpBody::kSequence;
  if (body.descriptor() != Descriptor::kValue) return AmqpBody::kNone;
  if (body.undescribed().starts_with('\0')) return AmqpBody::kUnknown;  // A described value.
  switch (body.type()) {
    case Type::kNull:
      return AmqpBody::kNull;
    case Type::kString:
      return AmqpBody::kString;
    case Type::kBinary:
      return AmqpBody::kBinary;
    case Type::kMap:
      return AmqpBody::kMap;
    case Type::kList:
      return AmqpBody::kList;
    default:
      return AmqpBody::kUnknown;
  }
}

bool is_utf8_text(std::string_view content_type) {
  const std::string type = lower_case(content_type);
  const std::string_view media = trimmed(std::string_view(type).substr(0, type.find(';')));
  constexpr std::array<std::string_view, 5> kTexts{"application/xml", "application/xml-dtd",
                                                   "application/json", "application/javascript",
                                                   "application/ecmascript"};
  const bool textual =
      media.starts_with("text/") || std::ranges::count(kTexts, media) > 0 ||
      (media.starts_with("application/") && (media.ends_with("+xml") || media.ends_with("+json")));
  return textual && (type.find("charset=") == std::string::npos || type.find("utf-8") != std::string::npos);
}

// The type that Artemis gives an AMQP message.
BodyType type_for(AmqpBody form, std::string_view content_type) {
  if (form == AmqpBody::kNull || form == AmqpBody::kString) return BodyType::kText;
  if (form == AmqpBody::kSequence || form == AmqpBody::kList) return BodyType::kStream;
  if (form == AmqpBody::kMap) return BodyType::kMap;
  if (form == AmqpBody::kUnknown || content_type.empty()) return BodyType::kBytes;
  if (content_type == kJavaContentType) return BodyType::kObject;
  if (form != AmqpBody::kBinary && is_utf8_text(content_type)) return BodyType::kText;
  const bool plain = form == AmqpBody::kNone && content_type != "application/octet-stream";
  return plain ? BodyType::kPlain : BodyType::kBytes;
}

class BodyMaker {
 public:
  BodyMaker(const Buffer& payload, MemoryBudget& memory)
      : payload_(payload), memory_(memory), sections_(payload), form_(form_of(sections_.body)) {}

  CoreBody make() {
    const auto kept =
        fields_of<amqp::remainder::kFields>(lookup(sections_.delivery_annotations, amqp::kCoreRemainder));
    if (const auto number = kept[amqp::remainder::kType].integer()) {
      const auto type = static_cast<BodyType>(*number);
      const amqp::Value& body = kept[amqp::remainder::kBody];
      return body.type() == Type::kBinary ? CoreBody{type, part(body.data())} : as(type);
    }
    const auto properties = fields_of<amqp::property::kContentType + 1>(sections_.properties);
    CoreBody body = as(type_for(form_, properties.back().text()));
    body.former = form_;
    return body;
  }

 private:
  [[nodiscard]] Buffer part(std::string_view bytes) const {
    return bytes.empty() ? Buffer() : payload_.substr(bytes.data() - payload_.view().data(), bytes.size());
  }

  Buffer counted(std::string bytes) {
    const std::size_t size = bytes.size();
    return {std::move(bytes), memory_.reserve(size)};
  }

  // The body's bytes or text.
  Buffer data() {
    if (form_ == AmqpBody::kNone || form_ == AmqpBody::kNull) return {};
    if (form_ == AmqpBody::kUnknown) return part(sections_.body.encoded());
    if (form_ != AmqpBody::kData || sections_.rest.empty()) return part(sections_.body.data());
    std::string joined;
    for_each_section(sections_, [&](const amqp::Value& section) { joined += section.data(); });
    return counted(std::move(joined));
  }

  // One byte of AMQP can become nine. False if the body is not of that kind, or would outgrow its memory.
  template <typename PutNext>
  bool put_items(const amqp::Value& section, Type kind, const std::string& bytes, const PutNext& put_next) {
    constexpr std::size_t kSlack = 16 * kMiB;
    if (section.type() != kind) return section.null();
    for (amqp::Items items(section); items.left() > 0; put_next(items))
      if (bytes.size() > 2 * payload_.size() + kSlack) return false;
    return true;
  }

  [[nodiscard]] CoreBody as_encoded() const {
    return {BodyType::kBytes, payload_.substr(sections_.body.encoded().data() - payload_.view().data())};
  }

  CoreBody as(BodyType type) {
    std::string bytes;
    Writer out(bytes);
    if (type == BodyType::kText || (type == BodyType::kPlain && form_ == AmqpBody::kString)) {
      const bool null = form_ == AmqpBody::kNone || form_ == AmqpBody::kNull;
      const Buffer text = data();
      bool sound = true;
      out.flag(!null);
      if (!null) out.sized([&] { sound = append_utf16(bytes, text); });
      if (!sound && form_ == AmqpBody::kData) return {BodyType::kBytes, text};
    } else if (type == BodyType::kMap) {
      PropertyWriter entries(out);
      const bool fits = put_items(sections_.body, Type::kMap, bytes, [&](amqp::Items& items) {
        const amqp::Value key = items.next();
        const auto number = key.type() == Type::kSigned ? key.integer() : std::nullopt;
        entries.add(number ? std::to_string(*number) : amqp::id_text(key), items.next());
      });
      if (!fits) return as_encoded();
    } else if (type == BodyType::kStream) {
      bool fits = true;
      for_each_section(sections_, [&](const amqp::Value& section) {
        fits = fits && put_items(section, Type::kList, bytes,
                                 [&](amqp::Items& items) { put_value(out, items.next(), true); });
      });
      if (!fits) return as_encoded();
    } else if (type == BodyType::kObject) {
      if (const Buffer object = data(); !object.empty()) out.bytes(object);
    } else {
      return {type, data()};
    }
    return {type, counted(std::move(bytes))};
  }

  const Buffer& payload_;
  MemoryBudget& memory_;
  const amqp::Sections sections_;
  const AmqpBody form_;
};

}  // namespace

bool append_amqp_body(std::string& out, BodyType type, AmqpBody former, std::string_view body) {
  const std::size_t start = out.size();
  try {
    Reader in(body);
    return append_by_type(out, type, former, in) && in.empty();
  } catch (const Malformed&) {
    // Artemis does not look into a body either, so only its consumers decide what it must be.
    out.resize(start);
    append_binary(out, AmqpBody::kData, body);
    return false;
  }
}

CoreBody core_body(const Buffer& payload, MemoryBudget& memory) { return BodyMaker(payload, memory).make(); }

CoreBody streamed_core_body(std::string_view payload) {
  const amqp::Value kept = lookup(amqp::Sections(payload).delivery_annotations, amqp::kCoreRemainder);
  if (const auto type = amqp::Items(kept).next().integer()) return {static_cast<BodyType>(*type)};
  return {.type = BodyType::kBytes, .former = AmqpBody::kData};
}

std::string inflate(std::string_view deflated, std::uint64_t size) {
  std::string body(size, '\0');
  uLongf written = size;
  const int status = uncompress(reinterpret_cast<Bytef*>(body.data()), &written,
                                reinterpret_cast<const Bytef*>(deflated.data()), deflated.size());
  if (status != Z_OK || written != size)
    throw Malformed("the compressed body is not a zlib stream of the {} bytes that it claims", size);
  return body;
}

}  // namespace baton::core
