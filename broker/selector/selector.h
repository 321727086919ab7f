#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

namespace baton {

// A JMS message selector. Immutable, and cheap to copy.
class Selector {
 public:
  static constexpr std::size_t kMaxBytes = 16 * 1024;
  // The deepest nesting of parentheses, NOT and signs.
  static constexpr std::size_t kMaxNesting = 64;
  // The length of one LIKE pattern, and the number of patterns. Each pattern reads the text once, so together
  // these bound the work for each byte of text.
  static constexpr std::size_t kMaxPatternCharacters = 255;
  static constexpr std::size_t kMaxPatterns = 64;

  // A value of a type that selectors have no literal for. It equals only the same bytes.
  struct Opaque {
    std::string_view bytes;
    bool operator==(const Opaque&) const = default;
  };

  // A value that different clients show as different texts, such as a message ID. A comparison is true if it
  // is true for any of the texts.
  struct Spellings {
    std::span<const std::string> texts;
    bool operator==(const Spellings& other) const { return texts.front() == other.texts.front(); }
  };

  // std::monostate is NULL: a field that is missing.
  using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string_view, Opaque, Spellings>;

  // Returns the field with this name, such as `color` or `JMSPriority`. Text that it returns must stay valid
  // until matches() returns.
  using Lookup = std::function<Value(std::string_view name)>;

  // Throws an Error that names the cause and its position. Blank text selects every message.
  explicit Selector(std::string_view text);

  // Whether the selector is true for the message. False and unknown both leave it out.
  [[nodiscard]] bool matches(const Lookup& lookup) const;

  [[nodiscard]] const std::string& text() const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace baton
