#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/time.h"

namespace baton::gateway {

using BranchId = Id<struct BranchKind>;

// Recorded when this Baton takes over a backlog that the first release wrote. Copies of a journal that have
// the same adoption were made after it, so their backlogs start with the same messages.
struct Adoption {
  JournalId journal_id;   // The journal's ID at that time. A receiver keeps its marks under this ID.
  std::uint64_t tag = 0;  // The tag of the branch that began at that time.

  bool operator==(const Adoption&) const = default;
};

// The messages that one sender's backlog takes from when a member starts to serve until it stops. Copies of a
// journal have the same IDs and continue from the same sequence, but each begins a branch of its own when it
// starts to serve. So a branch and a sequence identify one message, whichever copy sends it.
struct Branch {
  BranchId id;
  std::uint64_t first = 0;  // The sequence of its first message.
  // The ID of the journal that stored its messages. It stays the same after `baton journal detach`. Empty if
  // the first release has served since: another copy may then have different messages under this branch ID.
  std::optional<JournalId> journal_id;
  WallTime began;
  // In a stored record: an operator has agreed to send this branch although it is from before a detach. On a
  // link: the receiver may take the branch even if it can no longer check it for repeats.
  bool may_repeat = false;
  // Only if journal_id is empty: the fingerprint of the standalone copy in which the first release served. 0
  // if it is not known.
  std::uint64_t fingerprint = 0;
  std::optional<Adoption> adoption;  // Only if journal_id is empty.

  // The journal ID under which receivers keep this branch's marks, if it is known. A detach does not change
  // it.
  [[nodiscard]] std::optional<JournalId> origin() const {
    return adoption ? adoption->journal_id : journal_id;
  }
  bool operator==(const Branch&) const = default;
};

// A branch's ID shortened to 8 bytes, for trails. A tag has the bits of UUID version 8 and a journal ID those
// of version 4, so the two cannot be confused.
constexpr std::uint64_t tag_of(BranchId id) { return (id.uuid.high & ~0xf000ULL) | 0x8000ULL; }
constexpr bool is_tag(std::uint64_t bits) { return (bits & 0xf000ULL) == 0x8000ULL; }

// How much of a branch a journal has stored.
struct BranchEnd {
  static constexpr std::uint64_t kNone = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t sequence = kNone;  // The first sequence that the journal has not stored.
  // False if the first release served next. The branch may then have ended anywhere before `sequence`.
  bool exact = true;

  [[nodiscard]] bool is_open() const { return exact && sequence == kNone; }
  bool operator==(const BranchEnd&) const = default;
};

// By the tag of each branch.
using BranchEnds = std::map<std::uint64_t, BranchEnd>;

// The branches that this journal has stored, and where each ends. A copy has only the start of the branch
// during which it was made. When a message comes back round a ring of gateways, this history tells whether it
// was stored here or by another copy.
class BranchHistory {
 public:
  static constexpr std::string_view kKey = "gateway/history";  // In Table::kState.
  // Beyond this, the oldest branch that has ended is forgotten.
  static constexpr std::size_t kMaxBranches = 4096;

  // Throws an Error if the row is damaged.
  static BranchHistory decode(std::string_view bytes);
  [[nodiscard]] std::string encode() const;

  // Also ends the sender's branch before it. `earlier` are the branches that its record was loaded with.
  void begin(const std::string& sender_name, const Branch& branch, const std::vector<Branch>& earlier = {});
  void end(const std::string& sender_name, BranchEnd at);
  // Ends the branches of the senders that the first release has deleted. False if there were none.
  bool end_deleted(const std::function<bool(const std::string& sender_name)>& exists);

  // Whether this member is storing that branch now.
  [[nodiscard]] bool is_current(BranchId id) const;
  [[nodiscard]] const BranchEnds& ends() const { return ends_; }
  // The newest branches whose end is exact. Other sites drop the messages of these, so a guess must not be
  // among them.
  [[nodiscard]] BranchEnds newest(std::size_t count) const;

 private:
  struct Begun {
    std::uint64_t tag = 0;
    std::string sender_name;
    std::uint64_t first = 0;
    std::uint64_t oldest_tag = 0;  // The tag of the oldest branch in the sender's record when it was loaded.
  };

  [[nodiscard]] bool has_used(BranchId id) const;

  std::vector<Begun> begun_;  // Oldest first. Each has an entry in ends_.
  BranchEnds ends_;
};

}  // namespace baton::gateway
