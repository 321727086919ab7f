#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "broker/core/packet.h"

// Core has two kinds of string. A "simple string" is a count of bytes and UTF-16. A "string" is a count of
// characters and one of three encodings, chosen by that count.
namespace baton::core {

// Reads fields in place. Every call throws Malformed before it would pass the end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool empty() const { return rest_.empty(); }

  std::string_view take(std::int64_t size);
  bool flag() { return i8() != 0; }
  std::int8_t i8() { return number<std::int8_t>(); }
  std::int32_t i32() { return number<std::int32_t>(); }
  std::int64_t i64() { return number<std::int64_t>(); }
  // Also a simple string's UTF-16.
  std::string_view bytes() { return take(i32()); }
  std::string string_as_utf16();

  // These give UTF-8, and throw for text that has none. A null gives "".
  std::string simple_string();
  std::string simple_string_or_null() { return flag() ? simple_string() : ""; }
  std::string string();
  std::string string_or_null() { return flag() ? string() : ""; }

  template <typename Number>
  Number number() {
    return ByteReader(take(sizeof(Number))).fixed<Number>();
  }

 private:
  std::string_view rest_;
};

// Appends fields to a string.
class Writer {
 public:
  explicit Writer(std::string& out) : out_(out) {}

  [[nodiscard]] std::string& out() const { return out_; }

  Writer& raw(std::string_view bytes) {
    out_.append(bytes);
    return *this;
  }
  Writer& flag(bool value) { return i8(value ? 1 : 0); }
  Writer& nulls(std::size_t count) {
    out_.append(count, '\0');
    return *this;
  }
  Writer& i8(std::int64_t value) { return number(static_cast<std::uint8_t>(value)); }
  Writer& i16(std::int64_t value) { return number(static_cast<std::uint16_t>(value)); }
  Writer& i32(std::int64_t value) { return number(static_cast<std::uint32_t>(value)); }
  Writer& i64(std::int64_t value) { return number(static_cast<std::uint64_t>(value)); }
  Writer& count(std::size_t value) { return number(static_cast<std::uint32_t>(value)); }
  Writer& bytes(std::string_view bytes) { return count(bytes.size()).raw(bytes); }

  // These take UTF-8. An empty text is written as null where that is possible.
  Writer& simple_string(std::string_view text);
  Writer& simple_string_or_null(std::string_view text) {
    return text.empty() ? flag(false) : flag(true).simple_string(text);
  }
  Writer& string(std::string_view text);

  // Writes what `fill` writes, after the count of its bytes.
  template <typename Fill>
  Writer& sized(const Fill& fill) {
    const std::size_t start = out_.size();
    count(0);
    fill();
    set_count(start, out_.size() - start - sizeof(std::uint32_t));
    return *this;
  }
  // Replaces the count that was written at that offset.
  void set_count(std::size_t at, std::size_t value);

 private:
  template <typename Number>
  Writer& number(Number value) {
    put_fixed(out_, value);
    return *this;
  }

  std::string& out_;
};

// Appends a frame, whose fields `fill` writes to the Writer that it is given.
template <typename Fill>
void put_packet(std::string& out, Packet type, std::int64_t channel, const Fill& fill) {
  Writer writer(out);
  writer.sized([&] { fill(writer.i8(static_cast<std::int8_t>(type)).i64(channel)); });
}

void put_exception(std::string& out, std::int64_t channel, const Exception& exception,
                   std::optional<std::int64_t> correlation = {});

}  // namespace baton::core
