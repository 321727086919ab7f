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

// A UUID with its own type for each `Kind`, so that a member ID cannot be compared with a journal ID.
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

// Identifies one data directory. It is never replicated.
using MemberId = Id<struct MemberKind>;
// Identifies a journal. All its copies have the same one.
using JournalId = Id<struct JournalKind>;

}  // namespace baton
