#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/time.h"

namespace baton::gateway {

using BranchId = Id<struct BranchKind>;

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
  bool may_repeat = false;  // An operator wants it sent even to a receiver that cannot check for repeats.
  // Without a journal's ID: of the standalone copy in which that Baton served. 0 if it is not known.
  std::uint64_t fingerprint = 0;

  bool operator==(const Branch&) const = default;
};

// A branch's ID in 8 bytes. Its bits say UUID version 8, so no journal ID starts with a tag.
constexpr std::uint64_t tag_of(BranchId id) { return (id.uuid.high & ~0xf000ULL) | 0x8000ULL; }
constexpr bool is_tag(std::uint64_t bits) { return (bits & 0xf000ULL) == 0x8000ULL; }

// For the tag of each branch, the first sequence that a journal has not stored.
using BranchEnds = std::map<std::uint64_t, std::uint64_t>;

// The branches that this journal has stored, and how far. A copy has only part of the branch during which it
// was made. This is how a site tells its own messages from another copy's when they come round.
class BranchHistory {
 public:
  static constexpr std::string_view kKey = "gateway/history";  // In Table::kState.
  static constexpr std::size_t kMaxBranches = 4096;            // The oldest that has ended makes room.

  // Throws an Error if the row is damaged.
  static BranchHistory decode(std::string_view bytes);
  [[nodiscard]] std::string encode() const;

  // Also ends the sender's branch before it.
  void begin(const std::string& sender_name, const Branch& branch);
  void end(const std::string& sender_name, std::uint64_t next_sequence);

  // Whether this member is storing that branch now.
  [[nodiscard]] bool is_current(BranchId id) const;
  [[nodiscard]] const BranchEnds& ends() const { return ends_; }
  [[nodiscard]] BranchEnds newest(std::size_t count) const;

 private:
  struct Begun {
    std::uint64_t tag = 0;
    std::string sender_name;
    std::uint64_t first = 0;
  };

  std::vector<Begun> begun_;  // Oldest first. Each has an entry in ends_.
  BranchEnds ends_;
};

}  // namespace baton::gateway
