#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "journal/store.h"
#include "member/member_context.h"
#include "member/roster.h"
#include "replication/messages.h"

namespace baton {

// Keeps the journal's Roster current while this member is live. It records each member that dials this one,
// and asks the configured peers that have never answered who they are.
class LiveRoster {
 public:
  struct Events {
    Task on_change;
    std::function<bool(const MemberId&)> is_follower;
    std::function<bool(const MemberId&)> is_backup;
  };

  // Must be made right after the advance that makes this member live.
  LiveRoster(const MemberContext& context, Store& store, Events events);

  void heard_from(const net::Identity& peer);
  void on_backup_added() { write_if_changed(); }
  // Takes a name or a member ID. Throws an Error if it names nobody, this member or its follower.
  void forget(const std::string& name);
  // Appends nothing from now on, so that a handover can wait for the log's last entry.
  void stop_writing() { writing_ = false; }

  // The members of this site that have been live or a backup, and are neither now.
  [[nodiscard]] std::vector<message::FollowerReport> away() const;
  // Empty until the row has been read, and never afterwards.
  [[nodiscard]] const std::vector<RosterEntry>& entries() const { return roster_.entries(); }

 private:
  static constexpr Duration kProbeInterval = 500ms;

  void on_read(const History& before_us, const std::optional<std::string>& row);
  void record(const net::Identity& peer);
  [[nodiscard]] bool in_service(const RosterEntry& entry) const;
  void probe_unanswered();
  void write_if_changed();

  const MemberContext& context_;
  Store& store_;
  Events events_;
  Roster roster_;
  bool loaded_ = false;
  bool writing_ = true;
  std::optional<std::vector<RosterEntry>> written_;   // Empty while the row must be written whatever it says.
  std::map<std::string, net::Identity> heard_early_;  // By member ID, until the row has been read.
  std::set<std::string> heard_ids_;
  std::map<std::string, Handle> probes_;  // By address.
  Handle probe_timer_;
  Lifetime lifetime_;
};

}  // namespace baton
