#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>

#include "journal/tables.h"
#include "replication/gateway/branch.h"
#include "replication/gateway/protocol.h"

namespace baton::gateway {

// A mark is the last sequence that a receiver has applied in one lane of one branch. Every link brings a
// lane's messages in order, and starts no later than just after the mark. So, however links overlap, taking
// only what is beyond the mark keeps the order and leaves no gap.
class LaneMarks {
 public:
  // The site that stored a link's messages.
  struct Site {
    std::uint64_t fingerprint = 0;  // 0 if it is not known.
    // False if the first release may have stored the messages. Another copy may then have different messages
    // under the same sequences.
    bool names_branch = false;
    std::uint64_t adoption_tag = 0;  // 0 if the branch has no adoption.
    bool detached = false;           // The journal was detached after that adoption.
  };

  enum class Verdict {
    kNew,
    kRepeat,
    kUnsure,  // The message is behind the mark, but another copy's messages may have moved the mark there.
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
    // When the sender stored the newest message that was applied. The first release reuses sequences after a
    // restore from a backup, so a message that was stored later than this is new, whatever its sequence.
    WallTime latest = WallTime::min();
    Site moved_by;
    // Messages that were stored up to this time have come from several copies.
    WallTime shared_until = WallTime::min();
  };

  std::string key_prefix_;
  std::array<Mark, kLanes> marks_;
  std::bitset<kLanes> touched_;
};

}  // namespace baton::gateway
