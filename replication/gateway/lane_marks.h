#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>

#include "journal/tables.h"
#include "replication/gateway/branch.h"
#include "replication/gateway/parcel.h"

namespace baton::gateway {

// How far a receiver has applied each lane of one branch. Every link brings a lane's messages in order, from
// one that is not beyond its mark, so however links interleave, taking what is new keeps order and leaves no
// gap.
class LaneMarks {
 public:
  // The site that stored a link's messages.
  struct Site {
    std::uint64_t fingerprint = 0;  // 0 if it is not known.
    // Otherwise a Baton that knows no branches may have stored the messages, and another copy may have others
    // under the same sequences.
    bool names_branch = false;
    std::uint64_t adoption_tag = 0;  // 0 if the branch has no adoption.
    bool detached = false;           // Since that adoption.
  };

  enum class Verdict {
    kNew,
    kRepeat,
    kUnsure,  // It is behind the mark, but another copy's messages may have moved the mark there.
  };

  LaneMarks(JournalId sending_journal, BranchId branch);

  [[nodiscard]] const std::string& key_prefix() const { return key_prefix_; }
  [[nodiscard]] Scan scan() const;
  // False if a row is damaged or in a newer format.
  [[nodiscard]] bool load(const Rows& rows);

  // If the message is new, the mark moves past it.
  [[nodiscard]] Verdict advance(std::uint8_t lane, std::uint64_t sequence, WallTime taken_at, Site from);
  // The marks of the lanes that were loaded, or that advance() was asked about, since the last call.
  [[nodiscard]] Changes take_changes();

 private:
  struct Mark {
    std::uint64_t sequence = 0;
    // A sender that knows no branches uses sequences again once it is restored from a backup. What it took
    // after everything that we have applied cannot be a repeat, whatever its sequence.
    WallTime latest = WallTime::min();
    Site moved_by;
    WallTime shared_until = WallTime::min();  // The messages taken up to here came from several copies.
  };

  std::string key_prefix_;
  std::array<Mark, kLanes> marks_;
  std::bitset<kLanes> touched_;
};

}  // namespace baton::gateway
