#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace baton {

// From the operating system's generator.
std::uint64_t random_number();

struct Uuid {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static Uuid random();
  static std::optional<Uuid> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  auto operator<=>(const Uuid&) const = default;
};

// A UUID that can be compared only with its own kind.
template <typename Kind>
struct Id {
  Uuid uuid;

  static Id random() { return {Uuid::random()}; }
  static std::optional<Id> parse(std::string_view text) {
    const auto parsed = Uuid::parse(text);
    return parsed ? std::optional<Id>{{*parsed}} : std::nullopt;
  }
  [[nodiscard]] std::string text() const { return uuid.text(); }
  auto operator<=>(const Id&) const = default;
};

// Made with the data directory, and never replicated.
using MemberId = Id<struct MemberKind>;
// Made with the journal, and replicated with it.
using JournalId = Id<struct JournalKind>;

}  // namespace baton
