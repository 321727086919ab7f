#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "base/feature_level.h"
#include "base/ids.h"
#include "journal/version.h"

namespace baton {

// What a member stores about itself. It is never replicated, and is kept when a checkpoint replaces the
// journal.
struct Marks {
  MemberId member_id;
  std::optional<Version> held;
  std::optional<Version> pending;
  bool in_group = false;  // It has stored `held` or followed someone.
  bool rejoined = false;  // An operator allowed it to follow another journal.

  // Storing `held` always clears `pending`.
  [[nodiscard]] Marks holding(Version version) const {
    return {member_id, version, std::nullopt, true, false};
  }

  bool operator==(const Marks&) const = default;
};

// An entry and the version that wrote it. Two logs that share one are equal up to it.
struct Position {
  LogIndex index{};
  Version version;

  bool operator==(const Position&) const = default;
};

// The newest activations of a log, oldest first.
using History = std::vector<Activation>;
inline constexpr std::size_t kMaxHistory = 1000;

struct Entry;

// An entry that raised the journal's feature level.
struct LevelRaise {
  LogIndex index{};  // 0 if it was committed before the journal was opened.
  FeatureLevel level = FeatureLevel::k1;

  bool operator==(const LevelRaise&) const = default;
};

// How far a journal has come. Length alone does not say that: a longer log may be of a site or a member that
// was replaced.
struct JournalAge {
  Epoch epoch;
  Sequence sequence{};
  LogIndex index{};

  auto operator<=>(const JournalAge&) const = default;
};

struct JournalState {
  Marks marks;
  JournalId journal_id;
  History history;
  LogIndex trimmed{};    // The log starts after this entry.
  LogIndex committed{};  // Entries up to here are applied to the tables, and can no longer be cut.
  LogIndex last{};
  std::optional<WallTime> last_write;
  // Catch-up leaves out the messages that the live member had removed by this position. Until this log
  // reaches the position, its tables may therefore lack messages that they refer to.
  std::optional<Position> needs;
  // Only a standby sets this, beside `needs`: the last entry before the first that lacks a message.
  std::optional<LogIndex> whole_at;
  std::vector<LevelRaise> raises;  // Oldest first. Read from the header rows, and not stored by themselves.

  // True if the log never had an entry. A journal whose messages were all consumed is not empty.
  [[nodiscard]] bool empty() const { return last == LogIndex{}; }

  // The level that a program must read to use this log, whose uncommitted entries count too.
  [[nodiscard]] FeatureLevel feature_level() const {
    return raises.empty() ? FeatureLevel::k1 : raises.back().level;
  }

  [[nodiscard]] Epoch epoch() const { return history.empty() ? Epoch{} : history.back().epoch; }
  // True while the log lacks messages that none of its entries removes.
  [[nodiscard]] bool lacks_messages() const { return needs && needs->index > last; }
  // The last point at which the log, if cut there, holds a state that the live member really had. Empty if
  // the journal is empty, or has applied entries beyond every such point.
  [[nodiscard]] std::optional<JournalAge> whole_point() const;

  // Sets `needs` and `whole_at`, unless the position is committed already.
  void require(const Position& position, std::optional<LogIndex> whole);
  // Clears both once the position is committed. Returns whether it did.
  bool drop_met_needs();
  // Records that the entry after `last` was appended.
  void extend(const Entry& entry);
  // The same for an entry that leaves the feature level alone.
  void extend(WallTime time, const std::optional<Activation>& opens);
  // Records the feature level that the entry at `index` sets, if it raises it.
  void note_level(LogIndex index, const Entry& entry);
  // Records that the entries after `index` were cut.
  void cut_after(LogIndex index);

  // Empty if the history does not reach back to `index`, or the log not up to it.
  [[nodiscard]] std::optional<Position> position_of(LogIndex index) const;
  // The last entry that this log shares with another one.
  [[nodiscard]] LogIndex common_prefix(const History& other, LogIndex other_last) const;

  bool operator==(const JournalState&) const = default;
};

}  // namespace baton
