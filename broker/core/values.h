#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "broker/core/codec.h"
#include "broker/message/codec.h"

// The typed values in Core's properties, maps and streams, and their AMQP forms.
namespace baton::core {

enum class ValueTag : std::int8_t {
  kNull = 0,
  kBoolean = 2,
  kByte,
  kBytes,
  kShort,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kString,
  kCharacter,
};

struct TypedValue {
  ValueTag tag = ValueTag::kNull;
  std::string_view data;  // Without a count.

  // Reads what follows the tag.
  static TypedValue read(ValueTag tag, Reader& in);
  // Empty unless it is a whole number.
  [[nodiscard]] std::optional<std::int64_t> integer() const;
  [[nodiscard]] bool is_true() const { return tag == ValueTag::kBoolean && data.front() != 0; }
};

struct Property {
  std::string_view name;  // UTF-16.
  TypedValue value;
  std::string_view encoded;
};

// Reads a message's properties, or the body of a map message.
class PropertyReader {
 public:
  explicit PropertyReader(Reader& in);

  [[nodiscard]] std::int32_t left() const { return left_; }
  Property next();

 private:
  Reader& in_;
  std::int32_t left_;
};

// Writes the same. Of two with one name, the client keeps the later.
class PropertyWriter {
 public:
  explicit PropertyWriter(Writer& out);

  // The caller writes the value's data to the result.
  Writer& add(std::string_view name, ValueTag tag);
  void add_text(std::string_view name, std::string_view text) {
    add(name, ValueTag::kString).simple_string(text);
  }
  void add(std::string_view name, const amqp::Value& value);
  void add(const Property& property);

 private:
  void count_one();

  Writer& out_;
  std::size_t start_;
  std::size_t count_ = 0;
};

// Appends the value in AMQP's encoding, and returns whether that has lost nothing.
bool append_amqp(std::string& out, const TypedValue& value);
// The same for a string.
bool append_amqp_string(std::string& out, std::string_view utf16);

// Whether Core has a type for it. Any other is written as the bytes of its AMQP encoding.
bool has_core_type(const amqp::Value& value);
// Writes a tag and its value. In a stream, a string has another form.
void put_value(Writer& out, const amqp::Value& value, bool in_stream);

}  // namespace baton::core
