#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/ha_settings.h"
#include "journal/journal_state.h"
#include "quorum/step_down.h"
#include "replication/probe.h"

namespace baton {

struct Peer {
  Address address;
  bool configured = false;            // It is in ha.peers, and not only registered in ZooKeeper.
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
  // The other backup to which the lost live member has told clients to fail over.
  std::optional<MemberId> first_in_line;
  // This member has left the role to a peer for so long, with ZooKeeper in reach, that the peer seems unable
  // to advance.
  bool yielded_in_vain = false;

  Duration stalled{};              // How long this member's disk has synced nothing.
  std::optional<QuorumRead> read;  // Empty while ZooKeeper is being asked.
  std::vector<Peer> peers;

  config::SiteSettings site;
  bool standalone = false;
  std::vector<Peer> remotes;         // The other site's members, each with its latest answer.
  std::optional<Demotion> demotion;  // That the other site's live member has announced.
  Epoch met_epoch;                   // That this member has met at the other site while it was live.

  // Null unless ZooKeeper has answered with a record.
  [[nodiscard]] const Record* record() const;
  // Null unless another process of this site has answered.
  [[nodiscard]] const message::PeerStatus* status_of(const Peer& peer) const;
  // Null unless a process that is not of this site has answered.
  [[nodiscard]] const message::PeerStatus* remote_status_of(const Peer& remote) const;
};

struct NextStep {
  enum class Kind {
    kFollow,
    kAdvance,    // Or create the record, if there is none.
    kUndecided,  // It may advance, depending on an answer that is still to come.
    kYield,      // It may advance, but leaves that to a peer with a longer log.
    kWait,
    kStandBy,   // Follow the other site's live member.
    kPromote,   // Into `epoch`.
    kStepDown,  // Write `step_down` to the record.
  };

  Kind kind;
  std::string reason;               // For the operator, unless it follows or advances.
  std::optional<std::size_t> live;  // The peer that is live, if one was found.
  std::optional<std::size_t> live_remote;
  bool imminent = false;  // Another member is about to go live, so it is worth looking again soon.
  Epoch epoch;
  StepDown step_down;
};

// Before any answer.
Situation situation_of(const config::HaSettings& ha, std::uint64_t process);

NextStep next_step(const JournalState& state, const Situation& situation);

// The highest feature level that this member and every peer that has answered can read.
FeatureLevel level_for_new_journal(const std::vector<Peer>& peers);

// The versions that an operator forced, oldest first.
std::vector<Version> forces_in(const History& history);

}  // namespace baton
