#include "broker/message/codec.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "base/bytes.h"

namespace baton::amqp {
namespace {

constexpr std::uint8_t kInvalidCode = 0xff;
constexpr std::uint8_t kFirstCompoundCode = 0xc0;
constexpr int kMaxValueDepth = 16;

constexpr std::array<Type, 256> kTypeOfCode = [] {
  std::array<Type, 256> types{};
  const auto set = [&types](Type type, std::initializer_list<std::uint8_t> codes) {
    for (const std::uint8_t code : codes) types.at(code) = type;
  };
  set(Type::kNull, {0x40});
  set(Type::kBoolean, {0x41, 0x42, 0x56});
  set(Type::kUnsigned, {0x43, 0x44, 0x50, 0x52, 0x53, 0x60, 0x70, 0x80});
  set(Type::kSigned, {0x51, 0x54, 0x55, 0x61, 0x71, 0x81});
  set(Type::kFloating, {0x72, 0x82});
  set(Type::kTimestamp, {0x83});
  set(Type::kUuid, {0x98});
  set(Type::kBinary, {0xa0, 0xb0});
  set(Type::kString, {0xa1, 0xb1});
  set(Type::kSymbol, {0xa3, 0xb3});
  set(Type::kList, {0x45, 0xc0, 0xd0});
  set(Type::kMap, {0xc1, 0xd1});
  set(Type::kArray, {0xe0, 0xf0});
  set(Type::kOther, {0x73, 0x74, 0x84, 0x94});
  return types;
}();

constexpr std::array<std::pair<std::string_view, Descriptor>, 35> kDescriptorNames{{
    {"amqp:open:list", Descriptor::kOpen},
    {"amqp:begin:list", Descriptor::kBegin},
    {"amqp:attach:list", Descriptor::kAttach},
    {"amqp:flow:list", Descriptor::kFlow},
    {"amqp:transfer:list", Descriptor::kTransfer},
    {"amqp:disposition:list", Descriptor::kDisposition},
    {"amqp:detach:list", Descriptor::kDetach},
    {"amqp:end:list", Descriptor::kEnd},
    {"amqp:close:list", Descriptor::kClose},
    {"amqp:sasl-init:list", Descriptor::kSaslInit},
    {"amqp:sasl-response:list", Descriptor::kSaslResponse},
    {"amqp:error:list", Descriptor::kError},
    {"amqp:received:list", Descriptor::kReceived},
    {"amqp:accepted:list", Descriptor::kAccepted},
    {"amqp:rejected:list", Descriptor::kRejected},
    {"amqp:released:list", Descriptor::kReleased},
    {"amqp:modified:list", Descriptor::kModified},
    {"amqp:source:list", Descriptor::kSource},
    {"amqp:target:list", Descriptor::kTarget},
    {"amqp:delete-on-close:list", Descriptor::kDeleteOnClose},
    {"amqp:coordinator:list", Descriptor::kCoordinator},
    {"amqp:declare:list", Descriptor::kDeclare},
    {"amqp:discharge:list", Descriptor::kDischarge},
    {"amqp:transactional-state:list", Descriptor::kTransactionalState},
    {"amqp:header:list", Descriptor::kHeader},
    {"amqp:delivery-annotations:map", Descriptor::kDeliveryAnnotations},
    {"amqp:message-annotations:map", Descriptor::kMessageAnnotations},
    {"amqp:properties:list", Descriptor::kProperties},
    {"amqp:application-properties:map", Descriptor::kApplicationProperties},
    {"amqp:data:binary", Descriptor::kData},
    {"amqp:amqp-sequence:list", Descriptor::kSequence},
    {"amqp:amqp-value:*", Descriptor::kValue},
    {"amqp:footer:map", Descriptor::kFooter},
    {"apache.org:no-local-filter:list", Descriptor::kNoLocalFilter},
    {"apache.org:selector-filter:string", Descriptor::kSelectorFilter},
}};

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = (number << 8) | static_cast<unsigned char>(byte);
  return number;
}

// Of a size or a count.
std::size_t width_of(std::uint8_t code) { return (code & 0x10) != 0 ? 4 : 1; }

std::string variable(std::uint8_t short_code, std::string_view bytes) {
  std::string out;
  if (bytes.size() <= 0xff) {
    out = {static_cast<char>(short_code), static_cast<char>(bytes.size())};
  } else {
    out = {static_cast<char>(short_code | 0x10)};
    put_fixed(out, static_cast<std::uint32_t>(bytes.size()));
  }
  return out.append(bytes);
}

std::string compound(std::uint8_t code, std::string_view items, std::uint32_t count) {
  std::string out{static_cast<char>(code)};
  put_fixed(out, static_cast<std::uint32_t>(items.size() + sizeof count));
  put_fixed(out, count);
  return out.append(items);
}

}  // namespace

Value Value::read(std::string_view& bytes) {
  const std::string_view start = bytes;
  Value value;
  value.read_constructor(bytes);
  value.read_data(bytes);
  value.encoded_ = {start.data(), start.size() - bytes.size()};
  return value;
}

inline void Value::read_constructor(std::string_view& bytes) {
  if (bytes.empty() || bytes.front() == 0) return read_described_constructor(bytes);
  set_code(static_cast<std::uint8_t>(bytes.front()));
  bytes.remove_prefix(1);
}

// Of several descriptors, the outermost counts.
void Value::read_described_constructor(std::string_view& bytes) {
  for (int descriptors = 0; bytes.size() > 1 && bytes[1] != 0 && descriptors < kMaxValueDepth;
       ++descriptors) {
    bytes.remove_prefix(1);
    const Value descriptor = read(bytes);
    if (bytes.empty() || (descriptor.type_ != Type::kUnsigned && descriptor.type_ != Type::kSymbol)) break;
    if (descriptors == 0) descriptor_ = descriptor.encoded_;
    if (bytes.front() != 0) return read_constructor(bytes);
  }
  set_code(kInvalidCode);
}

// A code's upper half says how long its data is. From 0xa on, that is in a size which comes first.
inline void Value::read_data(std::string_view& bytes) {
  if (type_ != Type::kInvalid) {
    const std::size_t width = code_ >= 0xa0 ? width_of(code_) : 0;
    const std::size_t size =
        width == 0 ? (1U << ((code_ >> 4) - 4)) >> 1 : big_endian(bytes.substr(0, width));
    if (width + size <= bytes.size()) {
      data_ = {bytes.data() + width, size};
      bytes.remove_prefix(width + size);
      return;
    }
  }
  set_code(kInvalidCode);
  bytes.remove_prefix(bytes.size());
}

inline void Value::set_code(std::uint8_t code) {
  code_ = code;
  type_ = kTypeOfCode[code];
}

Value Value::descriptor_value() const {
  std::string_view bytes = descriptor_;
  return described() ? read(bytes) : Value{};
}

Descriptor Value::descriptor() const {
  if (!described()) return Descriptor::kUnknown;
  if (descriptor_.front() == '\x53') return Descriptor{static_cast<std::uint8_t>(descriptor_.back())};
  const Value value = descriptor_value();
  if (const auto number = value.unsigned_number()) return Descriptor{*number};
  if (value.type() == Type::kSymbol)
    for (const auto& [name, known] : kDescriptorNames)
      if (name == value.data_) return known;
  return Descriptor::kUnknown;
}

bool Value::is_true() const { return code_ == 0x41 || (code_ == 0x56 && data_.front() != 0); }

std::optional<std::uint64_t> Value::unsigned_number() const {
  return type() == Type::kUnsigned ? std::optional(big_endian(data_)) : std::nullopt;
}

std::optional<std::int64_t> Value::integer() const {
  if (const auto number = unsigned_number())
    return static_cast<std::int64_t>(
        std::min<std::uint64_t>(*number, std::numeric_limits<std::int64_t>::max()));
  if (const auto number = floating(); number && !std::isnan(*number))
    return static_cast<std::int64_t>(std::clamp(*number, -0x1p62, 0x1p62));
  if (type() != Type::kSigned && type() != Type::kTimestamp) return std::nullopt;
  const auto unused_bits = static_cast<unsigned>(64 - 8 * data_.size());
  return static_cast<std::int64_t>(big_endian(data_) << unused_bits) >> unused_bits;
}

std::optional<double> Value::floating() const {
  if (type() != Type::kFloating) return std::nullopt;
  if (data_.size() == sizeof(double)) return std::bit_cast<double>(big_endian(data_));
  return std::bit_cast<float>(static_cast<std::uint32_t>(big_endian(data_)));
}

std::string_view Value::text() const {
  const Type kind = type();
  return kind == Type::kString || kind == Type::kSymbol || kind == Type::kBinary ? data_ : std::string_view{};
}

bool Value::well_formed(int& budget, int depth) const {
  if (type() == Type::kInvalid || --budget < 0 || depth > kMaxValueDepth) return false;
  if (code_ < kFirstCompoundCode) return true;
  Items items(*this);
  while (items.left() > 0)
    if (!items.next().well_formed(budget, depth + 1)) return false;
  return items.ok();
}

Items::Items(const Value& compound) {
  if (compound.type() == Type::kInvalid || compound.code_ < kFirstCompoundCode) return;
  ByteReader in(compound.data_);
  left_ = static_cast<std::uint32_t>(big_endian(in.take(width_of(compound.code_))));
  rest_ = in.rest();
  if (compound.type() == Type::kArray) {
    element_.emplace().read_constructor(rest_);
    element_->encoded_ = {};
  }
  // Elements without any data would let a few bytes claim billions of them.
  const bool too_many = left_ > std::max<std::size_t>(rest_.size(), element_ ? 0xff : 0);
  ok_ = in.ok() && !too_many && (compound.type() != Type::kMap || left_ % 2 == 0) &&
        (!element_ || element_->type() != Type::kInvalid);
  if (!ok_) left_ = 0;
}

Value Items::next() {
  if (left_ == 0) return {};
  --left_;
  Value value = element_ ? *element_ : Value::read(rest_);
  if (element_) value.read_data(rest_);
  if (value.type() == Type::kInvalid) {
    ok_ = false;
    left_ = 0;
  }
  return value;
}

Value lookup(const Value& map, std::string_view key) {
  for (Items items(map); items.left() > 0;) {
    const bool found = items.next().text() == key;
    if (const Value value = items.next(); found) return value;
  }
  return {};
}

bool has_symbol(const Value& symbols, std::string_view symbol) {
  for (Items items(symbols); items.left() > 0;)
    if (items.next().text() == symbol) return true;
  return symbols.text() == symbol;
}

namespace encode {

std::string ubyte(std::uint8_t number) { return {'\x50', static_cast<char>(number)}; }

std::string ushort(std::uint16_t number) {
  return {'\x60', static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::string ulong(std::uint64_t number) {
  std::string out{'\x80'};
  put_fixed(out, number);
  return out;
}

std::string uint(std::uint32_t number) {
  std::string out{'\x70'};
  put_fixed(out, number);
  return out;
}

std::string binary(std::string_view bytes) { return variable(0xa0, bytes); }
std::string string(std::string_view text) { return variable(0xa1, text); }
std::string symbol(std::string_view text) { return variable(0xa3, text); }

std::string symbols(const std::vector<std::string_view>& texts) {
  std::string items{'\xa3'};
  for (const std::string_view text : texts) items.append(1, static_cast<char>(text.size())).append(text);
  return compound(0xf0, items, static_cast<std::uint32_t>(texts.size()));
}

std::string list(std::initializer_list<std::string_view> encoded_items) {
  std::string items;
  for (const std::string_view item : encoded_items) items.append(item);
  return list(items, static_cast<std::uint32_t>(encoded_items.size()));
}

std::string list(std::string_view items, std::uint32_t count) {
  return count == 0 ? std::string{'\x45'} : compound(0xd0, items, count);
}

std::string map(std::string_view items, std::uint32_t count) { return compound(0xd1, items, count); }

std::string described(Descriptor descriptor, std::string_view encoded_value) {
  const auto code = static_cast<std::uint64_t>(descriptor);
  std::string out{'\0', code <= 0xff ? '\x53' : '\x80'};
  code <= 0xff ? put_fixed(out, static_cast<std::uint8_t>(code)) : put_fixed(out, code);
  return out.append(encoded_value);
}

}  // namespace encode
}  // namespace baton::amqp
