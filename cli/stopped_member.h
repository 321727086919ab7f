#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/quorum_session.h"
#include "config/settings.h"
#include "journal/journal.h"
#include "member/roster.h"
#include "replication/probe.h"

namespace baton::cli {

struct AskedPeer {
  Address address;
  ProbeAnswer answer;
};

// A stopped member's journal and ZooKeeper session, for a command that raises the activation sequence on the
// member's behalf. It holds the data directory's lock.
class StoppedMember {
 public:
  // The settings must have [ha].
  explicit StoppedMember(config::Settings settings);

  [[nodiscard]] const config::Settings& settings() const { return settings_; }
  [[nodiscard]] const QuorumView& view() const { return view_; }
  JournalState state() { return journal_ ? journal_->log().state() : JournalState{}; }

  // Probes the peers that the settings name and those registered in ZooKeeper.
  std::vector<AskedPeer> ask_peers();
  std::vector<AskedPeer> ask_other_site();
  // The members that this journal knows to have held a copy.
  std::vector<RosterEntry> roster();
  // Raises the sequence. Fails if the record has changed since view(), which the operator was shown.
  void advance(Cause cause);

 private:
  std::vector<AskedPeer> ask(const std::set<Address>& addresses);
  void open();
  void wait(const std::function<bool()>& done);

  config::Settings settings_;
  QuorumSession session_;
  QuorumView view_;
  FeatureLevel peers_level_ = kHighestFeatureLevel;  // The highest that all peers which answered can read.
  bool opened_ = false;
  std::optional<std::string> failure_;
  std::optional<Journal> journal_;
};

}  // namespace baton::cli
