#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/quorum_session.h"
#include "config/settings.h"
#include "journal/journal.h"
#include "replication/probe.h"

namespace baton::cli {

struct AskedPeer {
  Address address;
  ProbeAnswer answer;
};

// A stopped member, for a command that raises the sequence in its name. It holds the data directory's lock.
class StoppedMember {
 public:
  // The settings must have [ha].
  explicit StoppedMember(config::Settings settings);

  [[nodiscard]] const config::Settings& settings() const { return settings_; }
  [[nodiscard]] const QuorumView& view() const { return view_; }
  JournalState state() { return journal_ ? journal_->log().state() : JournalState{}; }

  // Those in the settings and those in the registry.
  std::vector<AskedPeer> ask_peers();
  // Fails if the record is no longer as it was shown to the operator.
  void advance(Cause cause);

 private:
  void open();
  void wait(const std::function<bool()>& done);

  config::Settings settings_;
  QuorumSession session_;
  QuorumView view_;
  bool opened_ = false;
  std::optional<std::string> failure_;
  std::optional<Journal> journal_;
};

}  // namespace baton::cli
