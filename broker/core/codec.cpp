#include "broker/core/codec.h"

#include <utility>

#include "broker/core/text.h"

namespace baton::core {
namespace {

// A string with fewer characters than the first is UTF-16 in the other byte order, and one with fewer than
// the second is Java's UTF-8. A longer one is a simple string.
constexpr std::size_t kShortString = 9;
constexpr std::size_t kLongString = 4095;
constexpr std::size_t kLongestCause = 2 * kKiB;

std::string other_byte_order(std::string_view utf16) {
  std::string swapped(utf16);
  for (std::size_t i = 0; i + 1 < swapped.size(); i += 2) std::swap(swapped[i], swapped[i + 1]);
  return swapped;
}

std::string sound_text(std::string_view utf16) {
  std::string text;
  if (!append_utf8(text, utf16)) throw Malformed("the text '{:.100}' is not Unicode", text);
  return text;
}

}  // namespace

std::string_view Reader::take(std::int64_t size) {
  if (size < 0 || std::cmp_greater(size, rest_.size()))
    throw Malformed("a field needs {} bytes where {} are left", size, rest_.size());
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

std::string Reader::string_as_utf16() {
  const std::int64_t count = i32();
  if (std::cmp_less(count, kShortString)) return other_byte_order(take(2 * count));
  if (std::cmp_less(count, kLongString)) return utf16_from_java(take(number<std::uint16_t>()));
  return std::string(bytes());
}

std::string Reader::simple_string() { return sound_text(bytes()); }
std::string Reader::string() { return sound_text(string_as_utf16()); }

void Writer::set_count(std::size_t at, std::size_t value) {
  for (std::size_t i = sizeof(std::uint32_t); i-- > 0; value >>= 8) out_[at + i] = static_cast<char>(value);
}

Writer& Writer::simple_string(std::string_view text) {
  return sized([&] { append_utf16(out_, text); });
}

Writer& Writer::string(std::string_view text) {
  const std::string utf16 = to_utf16(text);
  const std::size_t characters = utf16.size() / 2;
  count(characters);
  if (characters < kShortString) return raw(other_byte_order(utf16));
  if (characters >= kLongString) return bytes(utf16);
  const std::string java = java_from_utf16(utf16);
  return number(static_cast<std::uint16_t>(java.size())).raw(java);
}

void put_exception(std::string& out, std::int64_t channel, const Exception& exception,
                   std::optional<std::int64_t> correlation) {
  put_packet(out, Packet::kException, channel, [&](Writer& fields) {
    fields.i32(static_cast<std::int32_t>(exception.code()));
    fields.flag(true).string(std::string_view(exception.what()).substr(0, kLongestCause));
    if (correlation) fields.i64(*correlation);
  });
}

}  // namespace baton::core
