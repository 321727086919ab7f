#include "base/ids.h"

#include <openssl/rand.h>

#include <charconv>

#include "base/assert.h"

namespace baton {

std::uint64_t random_number() {
  std::uint64_t number = 0;
  const int filled = RAND_bytes(reinterpret_cast<unsigned char*>(&number), sizeof number);
  BATON_ASSERT(filled == 1);
  return number;
}

Uuid Uuid::random() {
  // Version 4, variant 1.
  return {(random_number() & ~0xf000ULL) | 0x4000ULL, (random_number() >> 2) | (1ULL << 63)};
}

std::optional<Uuid> Uuid::parse(std::string_view text) {
  if (text.size() != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-')
    return std::nullopt;
  std::string digits(text);
  std::erase(digits, '-');
  if (digits.size() != 32) return std::nullopt;
  const auto read_half = [](const char* first, std::uint64_t& half) {
    return std::from_chars(first, first + 16, half, 16).ptr == first + 16;
  };
  Uuid uuid;
  if (!read_half(digits.data(), uuid.high) || !read_half(digits.data() + 16, uuid.low)) return std::nullopt;
  return uuid;
}

std::string Uuid::text() const {
  return fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xffff, high & 0xffff,
                     low >> 48, low & 0xffff'ffff'ffff);
}

}  // namespace baton
