#include "broker/core/text.h"

#include <unicode/ustring.h>

#include <bit>
#include <cstring>

namespace baton::core {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr UChar32 kReplacement = 0xfffd;

// A copy, since text in a packet may lie at an odd address.
std::u16string units_of(std::string_view utf16) {
  std::u16string units(utf16.size() / 2, u'\0');
  if (!units.empty()) std::memcpy(units.data(), utf16.data(), 2 * units.size());
  return units;
}

std::string_view bytes_of_units(const std::u16string& units, std::int32_t count) {
  return {reinterpret_cast<const char*>(units.data()), 2 * static_cast<std::size_t>(count)};
}

template <typename Text>
std::int32_t length_of(const Text& text) {
  return static_cast<std::int32_t>(text.size());
}

}  // namespace

bool append_utf8(std::string& out, std::string_view utf16) {
  const std::u16string units = units_of(utf16);
  const std::size_t start = out.size();
  std::int32_t replaced = 0;
  // Most text is ASCII. If this is not, the first attempt finds its length.
  std::int32_t length = length_of(units);
  UErrorCode status = U_BUFFER_OVERFLOW_ERROR;
  while (status == U_BUFFER_OVERFLOW_ERROR) {
    status = U_ZERO_ERROR;
    out.resize(start + length);
    u_strToUTF8WithSub(out.data() + start, length, &length, units.data(), length_of(units), kReplacement,
                       &replaced, &status);
  }
  return replaced == 0 && utf16.size() % 2 == 0;
}

bool append_utf16(std::string& out, std::string_view utf8) {
  if (utf8.empty()) return true;
  std::u16string units(utf8.size(), u'\0');
  std::int32_t length = 0;
  std::int32_t replaced = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8WithSub(units.data(), length_of(units), &length, utf8.data(),
                       static_cast<std::int32_t>(utf8.size()), kReplacement, &replaced, &status);
  out.append(bytes_of_units(units, length));
  return replaced == 0;
}

std::string to_utf8(std::string_view utf16) {
  std::string utf8;
  append_utf8(utf8, utf16);
  return utf8;
}

std::string to_utf16(std::string_view utf8) {
  std::string utf16;
  append_utf16(utf16, utf8);
  return utf16;
}

std::string utf16_from_java(std::string_view java) {
  std::u16string units(java.size(), u'\0');
  std::int32_t length = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strFromJavaModifiedUTF8WithSub(units.data(), length_of(units), &length, java.data(),
                                   static_cast<std::int32_t>(java.size()), kReplacement, nullptr, &status);
  return std::string(bytes_of_units(units, length));
}

std::string java_from_utf16(std::string_view utf16) {
  const std::u16string units = units_of(utf16);
  std::string java(3 * units.size(), '\0');
  std::int32_t length = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strToJavaModifiedUTF8(java.data(), static_cast<std::int32_t>(java.size()), &length, units.data(),
                          length_of(units), &status);
  java.resize(length);
  return java;
}

}  // namespace baton::core
