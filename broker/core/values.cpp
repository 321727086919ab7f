#include "broker/core/values.h"

#include <utility>

#include "broker/core/text.h"
#include "broker/message/sections.h"

namespace baton::core {
namespace {

// AMQP's constructors.
constexpr std::uint8_t kAmqpUbyte = 0x50;
constexpr std::uint8_t kAmqpByte = 0x51;
constexpr std::uint8_t kAmqpSmallInt = 0x54;
constexpr std::uint8_t kAmqpUshort = 0x60;
constexpr std::uint8_t kAmqpShort = 0x61;
constexpr std::uint8_t kAmqpInt = 0x71;
constexpr std::uint8_t kAmqpFloat = 0x72;
constexpr std::uint8_t kAmqpChar = 0x73;
constexpr std::uint8_t kAmqpLong = 0x81;
constexpr std::uint8_t kAmqpDouble = 0x82;
constexpr std::uint8_t kAmqpLongBinary = 0xb0;
constexpr std::uint8_t kAmqpLongString = 0xb1;

bool is_character(const amqp::Value& value) {
  return value.code() == kAmqpChar && value.data().starts_with(std::string_view("\0\0", 2));
}

Writer& tagged(Writer& out, ValueTag tag) { return out.i8(static_cast<std::int8_t>(tag)); }

// An unsigned number keeps its width if it fits Java's signed type of that width.
ValueTag tag_for_number(const amqp::Value& value, std::int64_t number) {
  switch (value.code()) {
    case kAmqpByte:
    case kAmqpUbyte:
      return std::in_range<std::int8_t>(number) ? ValueTag::kByte : ValueTag::kShort;
    case kAmqpShort:
    case kAmqpUshort:
      return std::in_range<std::int16_t>(number) ? ValueTag::kShort : ValueTag::kInt;
    case kAmqpInt:
    case kAmqpSmallInt:
    case 0x43:  // The three forms of uint.
    case 0x52:
    case 0x70:
      return std::in_range<std::int32_t>(number) ? ValueTag::kInt : ValueTag::kLong;
    default:
      return ValueTag::kLong;
  }
}

void put_whole_number(Writer& out, const amqp::Value& value) {
  const auto as_unsigned = value.unsigned_number();
  const std::int64_t number =
      as_unsigned ? static_cast<std::int64_t>(*as_unsigned) : value.integer().value_or(0);
  const ValueTag tag = tag_for_number(value, number);
  tagged(out, tag);
  if (tag == ValueTag::kByte) out.i8(number);
  if (tag == ValueTag::kShort) out.i16(number);
  if (tag == ValueTag::kInt) out.i32(number);
  if (tag == ValueTag::kLong) out.i64(number);
}

void put_text(Writer& out, std::string_view text, bool in_stream) {
  tagged(out, ValueTag::kString);
  in_stream ? out.flag(true).string(text) : out.simple_string(text);
}

}  // namespace

TypedValue TypedValue::read(ValueTag tag, Reader& in) {
  switch (tag) {
    case ValueTag::kNull:
      return {};
    case ValueTag::kBoolean:
    case ValueTag::kByte:
      return {tag, in.take(1)};
    case ValueTag::kShort:
    case ValueTag::kCharacter:
      return {tag, in.take(2)};
    case ValueTag::kInt:
    case ValueTag::kFloat:
      return {tag, in.take(4)};
    case ValueTag::kLong:
    case ValueTag::kDouble:
      return {tag, in.take(8)};
    case ValueTag::kBytes:
    case ValueTag::kString:
      return {tag, in.bytes()};
  }
  throw Malformed("a value has the unknown type {}", static_cast<int>(tag));
}

std::optional<std::int64_t> TypedValue::integer() const {
  Reader in(data);
  if (tag == ValueTag::kByte) return in.i8();
  if (tag == ValueTag::kShort) return in.number<std::int16_t>();
  if (tag == ValueTag::kInt) return in.i32();
  if (tag == ValueTag::kLong) return in.i64();
  return std::nullopt;
}

PropertyReader::PropertyReader(Reader& in) : in_(in), left_(in.flag() ? in.i32() : 0) {
  if (left_ < 0) throw Malformed("there are {} properties", left_);
}

Property PropertyReader::next() {
  --left_;
  const std::string_view start = in_.rest();
  const std::string_view name = in_.bytes();
  const TypedValue value = TypedValue::read(ValueTag{in_.i8()}, in_);
  return {name, value, start.substr(0, start.size() - in_.rest().size())};
}

PropertyWriter::PropertyWriter(Writer& out) : out_(out), start_(out.out().size()) { out_.flag(false); }

void PropertyWriter::count_one() {
  if (count_++ == 0) {
    out_.out().pop_back();
    out_.flag(true).count(0);
  }
  out_.set_count(start_ + 1, count_);
}

Writer& PropertyWriter::add(std::string_view name, ValueTag tag) {
  count_one();
  return tagged(out_.simple_string(name), tag);
}

void PropertyWriter::add(std::string_view name, const amqp::Value& value) {
  count_one();
  put_value(out_.simple_string(name), value, false);
}

void PropertyWriter::add(const Property& property) {
  count_one();
  out_.raw(property.encoded);
}

bool append_amqp_string(std::string& out, std::string_view utf16) {
  bool exact = true;
  Writer(out).i8(kAmqpLongString).sized([&] { exact = append_utf8(out, utf16); });
  return exact;
}

bool append_amqp(std::string& out, const TypedValue& value) {
  Writer writer(out);
  switch (value.tag) {
    case ValueTag::kNull:
      writer.raw(amqp::encode::kNull);
      break;
    case ValueTag::kBoolean:
      writer.raw(value.is_true() ? amqp::encode::kTrue : amqp::encode::kFalse);
      break;
    case ValueTag::kByte:
      writer.i8(kAmqpByte).raw(value.data);
      break;
    case ValueTag::kShort:
      writer.i8(kAmqpShort).raw(value.data);
      break;
    case ValueTag::kInt:
      writer.i8(kAmqpInt).raw(value.data);
      break;
    case ValueTag::kLong:
      writer.i8(kAmqpLong).raw(value.data);
      break;
    case ValueTag::kFloat:
      writer.i8(kAmqpFloat).raw(value.data);
      break;
    case ValueTag::kDouble:
      writer.i8(kAmqpDouble).raw(value.data);
      break;
    case ValueTag::kCharacter:
      writer.i8(kAmqpChar).i16(0).raw(value.data);
      break;
    case ValueTag::kBytes:
      writer.i8(kAmqpLongBinary).bytes(value.data);
      break;
    case ValueTag::kString:
      return append_amqp_string(out, value.data);
  }
  return true;
}

bool has_core_type(const amqp::Value& value) {
  using amqp::Type;
  const Type type = value.type();
  if (type == Type::kOther) return is_character(value);
  return !value.described() && type != Type::kList && type != Type::kMap && type != Type::kArray &&
         type != Type::kInvalid;
}

void put_value(Writer& out, const amqp::Value& value, bool in_stream) {
  using amqp::Type;
  const Type type = value.type();
  if (!has_core_type(value)) {
    tagged(out, ValueTag::kBytes).bytes(value.encoded());
  } else if (type == Type::kNull) {
    in_stream ? tagged(out, ValueTag::kString).flag(false) : tagged(out, ValueTag::kNull);
  } else if (type == Type::kBoolean) {
    tagged(out, ValueTag::kBoolean).flag(value.is_true());
  } else if (type == Type::kFloating) {
    tagged(out, value.code() == kAmqpFloat ? ValueTag::kFloat : ValueTag::kDouble).raw(value.data());
  } else if (type == Type::kBinary) {
    tagged(out, ValueTag::kBytes).bytes(value.data());
  } else if (type == Type::kString || type == Type::kSymbol) {
    put_text(out, value.text(), in_stream);
  } else if (type == Type::kUuid) {
    put_text(out, amqp::id_text(value), in_stream);
  } else if (type == Type::kOther) {
    tagged(out, ValueTag::kCharacter).raw(value.data().substr(2));
  } else {
    put_whole_number(out, value);
  }
}

}  // namespace baton::core
