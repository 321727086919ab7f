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

// A Baton that knows branches has found a backlog that the first release left. Copies that share an adoption
// have the same messages in that backlog.
struct Adoption {
  JournalId journal_id;   // At that time, and so the one under which a receiver has its marks.
  std::uint64_t tag = 0;  // Of the branch that began then.

  bool operator==(const Adoption&) const = default;
};

// The messages that one sender's backlog takes during one spell of serving. Copies of a journal share their
// IDs and go on from the same sequence, but each begins a branch of its own when it starts to serve. So a
// branch and a sequence name one message, whichever copy sends it.
struct Branch {
  BranchId id;
  std::uint64_t first = 0;  // The sequence of its first message.
  // The journal that stored its messages, which `baton journal detach` does not change. Empty if a Baton that
  // knows no branches has served since: another copy may then have other messages under the same ID.
  std::optional<JournalId> journal_id;
  WallTime began;
  // In a record, an operator wants it sent although it is from before a detach. On a link, the receiver need
  // not be able to check it for repeats.
  bool may_repeat = false;
  // Without a journal's ID: of the standalone copy in which that Baton served. 0 if it is not known.
  std::uint64_t fingerprint = 0;
  std::optional<Adoption> adoption;  // Only without a journal's ID.

  // The ID that the journal had before any detach that the branch has been through, if it is known.
  [[nodiscard]] std::optional<JournalId> origin() const {
    return adoption ? adoption->journal_id : journal_id;
  }
  bool operator==(const Branch&) const = default;
};

// A branch's ID in 8 bytes. Its bits say UUID version 8, so no journal ID starts with a tag.
constexpr std::uint64_t tag_of(BranchId id) { return (id.uuid.high & ~0xf000ULL) | 0x8000ULL; }
constexpr bool is_tag(std::uint64_t bits) { return (bits & 0xf000ULL) == 0x8000ULL; }

// How much of a branch a journal has stored.
struct BranchEnd {
  static constexpr std::uint64_t kNone = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t sequence = kNone;  // It has stored nothing from here on.
  // Otherwise the first release served next, and the branch may have ended anywhere before that sequence.
  bool exact = true;

  [[nodiscard]] bool is_open() const { return exact && sequence == kNone; }
  bool operator==(const BranchEnd&) const = default;
};

// By the tag of each branch.
using BranchEnds = std::map<std::uint64_t, BranchEnd>;

// The branches that this journal has stored, and how far. A copy has only part of the branch during which it
// was made. This is how a site tells its own messages from another copy's when they come round.
class BranchHistory {
 public:
  static constexpr std::string_view kKey = "gateway/history";  // In Table::kState.
  static constexpr std::size_t kMaxBranches = 4096;            // The oldest that has ended makes room.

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
  // Only those with an exact end, since other sites leave their messages out.
  [[nodiscard]] BranchEnds newest(std::size_t count) const;

 private:
  struct Begun {
    std::uint64_t tag = 0;
    std::string sender_name;
    std::uint64_t first = 0;
    std::uint64_t oldest_tag = 0;  // Of the first branch that the sender's record was loaded with.
  };

  [[nodiscard]] bool has_used(BranchId id) const;

  std::vector<Begun> begun_;  // Oldest first. Each has an entry in ends_.
  BranchEnds ends_;
};

}  // namespace baton::gateway
