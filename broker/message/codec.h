#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reads AMQP values in place, without copying them, and encodes the types that the broker writes.
namespace baton::amqp {

// The descriptors that we know. Each also has a symbolic name.
enum class Descriptor : std::uint64_t {
  kUnknown = ~std::uint64_t{0},
  kOpen = 0x10,
  kBegin,
  kAttach,
  kFlow,
  kTransfer,
  kDisposition,
  kDetach,
  kEnd,
  kClose,
  kError = 0x1d,
  kReceived = 0x23,
  kAccepted,
  kRejected,
  kReleased,
  kModified,
  kSource,
  kTarget,
  kDeleteOnClose = 0x2b,
  kCoordinator = 0x30,
  kDeclare,
  kDischarge,
  kDeclared,
  kTransactionalState,
  kSaslMechanisms = 0x40,
  kSaslInit,
  kSaslChallenge,
  kSaslResponse,
  kSaslOutcome,
  kHeader = 0x70,
  kDeliveryAnnotations,
  kMessageAnnotations,
  kProperties,
  kApplicationProperties,
  kData,
  kSequence,
  kValue,
  kFooter,
  kNoLocalFilter = 0x0000468c00000003,
  kSelectorFilter,
};

enum class Type : std::uint8_t {
  kInvalid,
  kNull,
  kBoolean,
  kUnsigned,
  kSigned,
  kFloating,
  kTimestamp,
  kUuid,
  kBinary,
  kString,
  kSymbol,
  kList,
  kMap,
  kArray,
  kOther,
};

// One encoded value. Only its extent has been checked. A default one is null, like a field that is left out.
class Value {
 public:
  // Takes the first value off `bytes`. If there is none, its type is kInvalid and `bytes` is emptied.
  static Value read(std::string_view& bytes);

  [[nodiscard]] Type type() const { return type_; }
  // The constructor's byte, which tells the types of one kind apart, such as int and long.
  [[nodiscard]] std::uint8_t code() const { return code_; }
  [[nodiscard]] bool null() const { return type() == Type::kNull && !described(); }
  [[nodiscard]] bool described() const { return !descriptor_.empty(); }
  [[nodiscard]] Descriptor descriptor() const;
  [[nodiscard]] Value descriptor_value() const;
  // With its descriptor. Empty for an element of an array.
  [[nodiscard]] std::string_view encoded() const { return encoded_; }
  // The same without its outermost descriptor.
  [[nodiscard]] std::string_view undescribed() const {
    return encoded_.substr(described() ? 1 + descriptor_.size() : 0);
  }
  // After the constructor and the size.
  [[nodiscard]] std::string_view data() const { return data_; }

  // These are empty, or false, for a value of another type.
  [[nodiscard]] bool is_true() const;
  [[nodiscard]] std::optional<std::uint64_t> unsigned_number() const;
  // Any number or a timestamp, cut to fit.
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] std::optional<double> floating() const;
  // A string, a symbol or binary.
  [[nodiscard]] std::string_view text() const;

  // Whether all that is nested in it is sound too, and holds at most `budget` values, which it counts down.
  [[nodiscard]] bool well_formed(int& budget, int depth = 0) const;

 private:
  friend class Items;
  void read_constructor(std::string_view& bytes);
  void read_described_constructor(std::string_view& bytes);
  void read_data(std::string_view& bytes);
  void set_code(std::uint8_t code);

  std::uint8_t code_ = 0x40;
  Type type_ = Type::kNull;
  std::string_view encoded_ = "\x40";
  std::string_view descriptor_;
  std::string_view data_;
};

// The elements of a list or array, or a map's keys and values in turn. Any other value has none.
class Items {
 public:
  explicit Items(const Value& compound);

  [[nodiscard]] std::uint32_t left() const { return left_; }
  // Null after the last.
  Value next();
  // Whether all so far could be read, and nothing follows the last.
  [[nodiscard]] bool ok() const { return ok_ && (left_ != 0 || rest_.empty()); }

 private:
  std::string_view rest_;
  std::uint32_t left_ = 0;
  std::optional<Value> element_;  // An array's constructor.
  bool ok_ = true;
};

template <std::size_t kCount>
std::array<Value, kCount> fields_of(const Value& list) {
  std::array<Value, kCount> fields;
  Items items(list);
  for (std::size_t i = 0; i < kCount && items.left() > 0; ++i) fields[i] = items.next();
  return fields;
}

// Null if the map has no such string or symbol as a key.
Value lookup(const Value& map, std::string_view key);
// `symbols` is an array of them, or a bare one.
bool has_symbol(const Value& symbols, std::string_view symbol);

namespace encode {

inline constexpr std::string_view kNull = "\x40";
inline constexpr std::string_view kTrue = "\x41";
inline constexpr std::string_view kFalse = "\x42";

std::string ubyte(std::uint8_t number);
std::string ushort(std::uint16_t number);
std::string uint(std::uint32_t number);
std::string ulong(std::uint64_t number);
std::string binary(std::string_view bytes);
std::string string(std::string_view text);
std::string symbol(std::string_view text);
// An array of symbols, each under 256 bytes.
std::string symbols(const std::vector<std::string_view>& texts);
std::string list(std::initializer_list<std::string_view> encoded_items);
// `items` are `count` encoded values.
std::string list(std::string_view items, std::uint32_t count);
std::string map(std::string_view items, std::uint32_t count);
std::string described(Descriptor descriptor, std::string_view encoded_value);

}  // namespace encode
}  // namespace baton::amqp
