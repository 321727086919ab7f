#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "journal/journal_state.h"
#include "quorum/quorum.h"
#include "replication/probe.h"

namespace baton {

struct Peer {
  Address address;
  bool configured = false;            // It is in `peers`, not only in ZooKeeper.
  std::optional<ProbeAnswer> answer;  // Empty while it is being asked.
};

// What a member that is neither live nor following has found out so far.
struct Situation {
  std::string group;
  std::uint64_t process = 0;
  bool primary = false;
  Duration failure_timeout{};
  // The journal was just opened, and may have lost the end of its log.
  bool restarted = false;
  // The live member of this version has just handed over or fallen silent.
  std::optional<Version> abandoned;

  Duration stalled{};              // This member's own disk.
  std::optional<QuorumRead> read;  // Empty while ZooKeeper is being asked.
  std::vector<Peer> peers;
};

struct NextStep {
  enum class Kind {
    kFollow,
    kAdvance,    // Or create the record, if there is none.
    kUndecided,  // It may advance, depending on an answer that is still to come.
    kWait,
  };

  Kind kind;
  std::string reason;               // For the operator, unless it follows or advances.
  std::optional<std::size_t> live;  // The peer that is live, if one was found.
};

NextStep next_step(const JournalState& state, const Situation& situation);

// The newest version that an operator forced, if there is one.
std::optional<Version> last_force(const History& history);

}  // namespace baton
