#pragma once

#include <cstdint>

namespace baton {

// An entry's place in the log. The first entry is 1, so LogIndex{} stands before all entries.
enum class LogIndex : std::uint64_t {};

constexpr std::uint64_t number(LogIndex index) { return static_cast<std::uint64_t>(index); }
constexpr LogIndex operator+(LogIndex index, std::uint64_t count) { return LogIndex{number(index) + count}; }
constexpr LogIndex operator-(LogIndex index, std::uint64_t count) { return LogIndex{number(index) - count}; }
constexpr std::uint64_t operator-(LogIndex later, LogIndex earlier) {
  return number(later) - number(earlier);
}

}  // namespace baton
