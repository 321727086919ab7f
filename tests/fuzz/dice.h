#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "base/bytes.h"

namespace baton::fuzz {

// The fuzzer's input as a series of choices, one for each byte. A zero makes the ordinary choice.
class Dice {
 public:
  explicit Dice(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] bool used_up() const { return bytes_.rest().empty(); }
  std::uint32_t roll(std::size_t sides) {
    return static_cast<std::uint32_t>(bytes_.fixed<std::uint8_t>() % sides);
  }
  bool one_in(std::size_t sides) { return roll(sides) == sides - 1; }
  template <typename Choice>
  Choice pick(std::initializer_list<Choice> choices) {
    return choices.begin()[roll(choices.size())];
  }

 private:
  ByteReader bytes_;
};

}  // namespace baton::fuzz
