#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace baton::fuzz {

// A decoded AMQP value. The checker has a decoder of its own, so that a mistake in the broker's cannot hide.
struct Item {
  static constexpr std::uint64_t kNotDescribed = ~std::uint64_t{0};

  // Takes the first value off `bytes`. Throws if it is malformed.
  static Item decode(std::string_view& bytes);

  [[nodiscard]] bool null() const { return code == 0x40; }
  [[nodiscard]] bool is_uint() const { return code == 0x43 || code == 0x52 || code == 0x70; }
  [[nodiscard]] bool is_true() const { return code == 0x41 || (code == 0x56 && number != 0); }
  // Null beyond the end of the list.
  const Item& operator[](std::size_t place) const;

  std::uint8_t code = 0x40;
  std::uint64_t descriptor = kNotDescribed;  // 0 for a symbolic one.
  std::uint64_t number = 0;                  // Of a value of fixed width.
  std::string_view text;                     // Of a string, a symbol or binary.
  std::vector<Item> items;                   // Of a list, a map or an array.
};

}  // namespace baton::fuzz
