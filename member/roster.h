#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/feature_level.h"
#include "journal/journal_state.h"

namespace baton {

struct RosterEntry {
  std::string name;
  // Empty for a configured peer that has not answered yet. Its address then serves as its name.
  std::optional<MemberId> member_id;
  FeatureLevel highest_level = FeatureLevel::k1;  // That its program reads, as far as is known.
  std::string address;                            // As in ha.peers, if it was looked for there.
  // Set once it has been live or a backup: the name of its site then, which is empty without [ha.site].
  std::optional<std::string> copy_at;

  [[nodiscard]] bool is_named(std::string_view name_or_id) const {
    return name == name_or_id || (member_id && member_id->text() == name_or_id);
  }
  bool operator==(const RosterEntry&) const = default;
};

// Every member that may come to follow the journal, with the highest feature level that it reads. The level
// is raised only when all of them can read it. That protects the group's availability and not its messages:
// whatever the roster says, the live member refuses a follower that cannot read the journal.
class Roster {
 public:
  static constexpr std::string_view kKey = "roster";  // In Table::kState.
  static constexpr std::size_t kMaxEntries = 256;     // The oldest entry makes room for a new one.

  using Predicate = std::function<bool(const RosterEntry&)>;

  // Empty if the row is damaged.
  static std::optional<Roster> decode(std::string_view row);
  // `last` is the log's last index.
  [[nodiscard]] std::string encode(LogIndex last) const;

  // Allows for the members that have served since the row was written. `history` ends before the caller's own
  // activation. At level 1 those may have run the first release, which keeps no roster. They are then added,
  // as are the configured `peers`, and every member counts as level 1 until it is heard from again.
  void account_for(const History& history, FeatureLevel level, const std::vector<Address>& peers);

  // Adds or updates the entry with this member ID.
  void record(const std::string& name, const MemberId& member_id, FeatureLevel highest_level);
  // Does nothing unless that member has been recorded.
  void note_copy(const MemberId& member_id, const std::string& site);
  // Drops the entry that stood for the peer at `address`, now that the recorded member has answered there.
  void resolve(const std::string& address, const MemberId& member_id);
  // Returns how many entries it has removed.
  std::size_t remove_if(const Predicate& predicate);

  [[nodiscard]] const std::vector<RosterEntry>& entries() const { return entries_; }

 private:
  void add(RosterEntry entry);

  std::vector<RosterEntry> entries_;    // Oldest first.
  std::optional<LogIndex> written_at_;  // Empty if the journal has no roster yet.
};

}  // namespace baton
