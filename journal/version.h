#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "base/time.h"
#include "journal/log_index.h"

namespace baton {

// The activation sequence. A group's first is 1; a standalone broker writes under 0.
enum class Sequence : std::uint64_t {};

constexpr std::uint64_t number(Sequence sequence) { return static_cast<std::uint64_t>(sequence); }
constexpr Sequence next(Sequence sequence) { return Sequence{number(sequence) + 1}; }

// Two versions are equal only if the same advance made both.
struct Version {
  Sequence sequence{};
  std::uint64_t token = 0;

  bool operator==(const Version&) const = default;
};

inline Sequence sequence_of(const std::optional<Version>& version) {
  return version ? version->sequence : Sequence{};
}

// The time in which one site serves a journal. Each promotion of a standby site begins an epoch with a higher
// number. If two sites choose the same number, their names decide. A journal without sites has number 0.
struct Epoch {
  std::uint64_t number = 0;
  std::string site;

  auto operator<=>(const Epoch&) const = default;
};

// Why a version was opened. The numbers are stored and sent, and must stay below kCauseLimit.
enum class Cause : std::uint8_t {
  kUnknown = 0,
  kStandalone = 1,
  kFirstStart = 2,
  kStart = 3,
  kFailover = 4,
  kBackupLost = 5,
  kSwitchover = 6,
  kFailback = 7,
  kShutdown = 8,
  kZooKeeperLost = 9,
  kHandoverFailed = 10,
  kResumed = 11,
  kForced = 12,
  kCannotServe = 13,
  kSiteNamed = 14,
  kPromoted = 15,
  kSiteSwitchover = 16,
  kSteppedDown = 17,  // Only in a record. No log has such a version.
};
inline constexpr std::uint8_t kCauseLimit = 0x80;

// "first-start", "backup-lost", ...
std::string_view name_of(Cause cause);
Cause cause_named(std::string_view name);

// Who opened a version, when and why.
struct Activation {
  Version version;
  MemberId member_id;
  std::string member_name;
  WallTime time;
  Cause cause = Cause::kUnknown;
  LogIndex first_index{};  // Of the entry that opens the version in the log.
  Epoch epoch;

  bool operator==(const Activation&) const = default;
};

}  // namespace baton
