#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "config/ha_settings.h"
#include "journal/log.h"
#include "journal/row_visitor.h"
#include "member/member_counters.h"
#include "member/member_status.h"
#include "member/service.h"
#include "member/site_status.h"
#include "member/upgrade_status.h"
#include "net/link.h"
#include "quorum/quorum.h"

namespace baton {

struct MemberOptions {
  std::string name;
  std::filesystem::path data_dir;
  config::JournalSettings journal;
  std::optional<config::HaSettings> ha;  // Empty for a standalone broker.
  Endpoints endpoints;                   // The addresses that other members and clients dial.
  std::uint64_t min_free_disk = 0;
  ClientAddresses client_addresses;
};

// A member's journal and its part in the group: opens the data directory, talks to ZooKeeper and the peers,
// and starts and stops the Service as the role comes and goes. Everything runs on the event loop.
class Member {
 public:
  struct Events {
    Task on_opened;  // The journal is open: identity() is known, and accept() may be called.
    Task on_change;  // status() has another state, reason, warning or flag, or upgrade_status() other advice.
    std::function<void(const std::string&)> on_fatal;  // It cannot start. The process should exit with 1.
  };

  // Locks the data directory, or throws an Error. The journal then opens off the loop.
  Member(Scheduler& loop, MemberOptions options, net::Dialer& dialer, Service& service, Events events);
  ~Member();

  // Takes a link that a peer dialled for Purpose::kReplication.
  void accept(std::unique_ptr<net::Link> link);

  // Hands the role to the backup named `to`, or to the first in sync if that is empty, and reports once that
  // one is live. Returns its name, or throws an Error if nothing has changed.
  std::string switchover(const std::string& to, Done done);
  // Writes the record again after ZooKeeper has lost it. Throws an Error unless this member serves.
  void repair_record(Done done);
  // Works on any member of either site. Throws an Error without [ha.site].
  void site_command(const message::SiteRequest& request, std::function<void(message::SiteReply)> done);
  // Both work only while this member serves, and throw an Error if they refuse. Their change is durable once
  // the service's next entry is committed.
  //
  // Raises the journal's feature level to this program's highest, if the whole roster can read that.
  void finish_upgrade();
  // Drops a member that does not follow from the roster. It is added again if it ever dials the live member.
  void forget(const std::string& name);
  // Hands over if it can and leaves the group, within a deadline. The process should then exit.
  void stop(Task stopped);
  // Writes a rejoined copy of the data directory to `directory`, while the member keeps running.
  void backup(const std::filesystem::path& directory, Done done);
  // Reads the whole journal and checks it, while the member keeps running.
  void verify(Done done, RowVisitor visit);

  // Only the settings that config::reload() changes may differ from those in use. If ZooKeeper's secrets do,
  // it returns true, and `on_verdict` runs as in WatchedQuorum::change_secrets().
  bool change_settings(const config::HaSettings& ha, const config::JournalSettings& journal, Done on_verdict);
  // Those that it uses now, which ZooKeeper may have kept from changing.
  [[nodiscard]] Secrets zookeeper_secrets() const;

  // Adds a warning of the process's own to status(), in place of the last. Empty for none.
  void set_warning(const std::string& warning);
  // Only while it is in sync, or a standby that is ready.
  [[nodiscard]] Tables& tables();

  [[nodiscard]] MemberStatus status() const;
  // Empty without [ha.site].
  [[nodiscard]] std::optional<SiteStatus> site_status() const;
  // Empty while the journal is closed, and while a group member's journal is empty and so has no level yet.
  [[nodiscard]] std::optional<UpgradeStatus> upgrade_status() const;
  [[nodiscard]] net::Identity identity() const;
  // IDs, versions, indexes and the activation history. As last seen while the journal is not open.
  [[nodiscard]] const JournalState& journal_state() const;
  [[nodiscard]] DiskSpace disk_space() const;
  [[nodiscard]] const MemberCounters& counters() const;

  // Null for a standalone broker, and before on_opened.
  [[nodiscard]] Quorum* quorum() const;
  // What ZooKeeper said last, kept current by watches. Empty before the first answer.
  [[nodiscard]] const std::optional<QuorumView>& quorum_view() const;
  // The best guess at the live member, if it is another one.
  [[nodiscard]] std::optional<Registration> live_hint() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace baton
