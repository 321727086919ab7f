#include "broker/admin/metrics.h"

#include <fmt/format.h>
#include <unistd.h>

#include <ctime>
#include <fstream>

#include "base/release.h"
#include "base/time.h"

namespace baton::admin {
namespace {

void write_role_metrics(MetricsText& out, const MemberStatus& status, const config::Settings& settings) {
  const auto& ha = settings.ha;
  out.gauge("member_info", "Who this member is. The role is the configured one.")
      .sample(1, {{"name", settings.name},
                  {"group", ha ? ha->group : ""},
                  {"role", config::role_name(settings)},
                  {"release", kRelease}});
  out.gauge("state", "1 for the state that this member is in.");
  for (const MemberState state :
       {MemberState::kStarting, MemberState::kWaiting, MemberState::kSyncing, MemberState::kInSync,
        MemberState::kLive, MemberState::kStandby, MemberState::kStopping})
    out.sample(state == status.state, {{"state", name_of(state)}});
  out.gauge("serving", "Whether this member takes clients now.").sample(status.serving);
  out.gauge("copies",
            "Journals in sync, the live one included. 0 on a member that is neither live nor its backup.")
      .sample(status.copies);
  out.gauge("min_copies", "ha.min_copies.").sample(ha ? ha->min_copies : 1);
  out.gauge("warning", "Whether the status holds a warning for an operator.").sample(!status.warning.empty());
}

void write_group_metrics(MetricsText& out, const Member& member, const MemberStatus& status) {
  const PartnerStatus partner = status.partner.value_or(PartnerStatus{});
  out.gauge("backup_in_sync", "Whether a second member holds every acknowledged write.")
      .sample(status.backup_in_sync);
  out.gauge("backup_can_take_over", "Whether a backup is in sync and has found that it could go live.")
      .sample(status.backup_can_take_over);
  out.gauge("clock_offset_seconds", "How far the clock at the other end of the replication link is ahead.")
      .sample(in_seconds(partner.clock_offset.value_or(Duration{})));
  out.gauge("zookeeper_connected", "Whether the ZooKeeper session is sound.")
      .sample(member.quorum() != nullptr && member.quorum()->connected());
  out.gauge("replication_lag_entries", "Log entries that this follower, or the first backup, still lacks.")
      .sample(partner.lag_entries);
  out.gauge("members_away", "Members that have held a copy, and are neither live nor following now.")
      .sample(status.group.away.size());
  out.gauge("backup_member_in_sync", "Whether that backup holds every acknowledged write.");
  for (const auto& backup : status.group.backups)
    out.sample(backup.in_sync, {{"member", backup.name}, {"member_id", backup.member_id.text()}});
  out.gauge("backup_member_lag_entries", "Log entries that that backup still lacks.");
  for (const auto& backup : status.group.backups)
    out.sample(backup.lag_entries, {{"member", backup.name}, {"member_id", backup.member_id.text()}});
  out.counter("failovers_total", "Times that this process took the role from a failed member.")
      .sample(member.counters().failovers);
}

void write_site_metrics(MetricsText& out, const SiteStatus& site) {
  const MetricsText::Labels name{{"site", site.name}};
  out.gauge("site_serving", "Whether this member is live, or follows a live member of its own site.")
      .sample(site.serving, name);
  out.gauge("site_standby", "Whether this site's record says that it is a standby.")
      .sample(site.role == SiteRole::kStandby, name);
  out.gauge("site_deposed", "Whether this site waits for `baton site follow`.")
      .sample(site.role == SiteRole::kDeposed, name);
  out.gauge("site_epoch", "The number of this journal's epoch.").sample(site.epoch.number, name);
  out.gauge("site_connected", "Whether a link between the sites exists.").sample(site.connected, name);
  if (site.lag_entries)
    out.gauge("site_lag_entries", "Committed entries that a promotion now would lack.")
        .sample(*site.lag_entries, name);
  if (site.lag)
    out.gauge("site_lag_seconds", "The age of the oldest entry that a promotion now would lack.")
        .sample(in_seconds(*site.lag), name);
}

void write_link_metrics(MetricsText& out, const MemberCounters& counters, const MemberStatus& status) {
  const PartnerStatus partner = status.partner.value_or(PartnerStatus{});
  out.gauge("checkpoint_remaining_bytes", "What is left of a checkpoint transfer.")
      .sample(partner.checkpoint_total_bytes - partner.checkpoint_done_bytes);
  out.counter("replication_sent_bytes_total", "Bytes sent on replication links.")
      .sample(counters.replication_bytes_sent);
  out.counter("replication_received_bytes_total", "Bytes received on replication links.")
      .sample(counters.replication_bytes_received);
  out.counter("checkpoints_received_total", "Whole copies of the journal received.")
      .sample(counters.checkpoints_received);
}

}  // namespace

void write_member_metrics(MetricsText& out, const Member& member, const config::Settings& settings,
                          const net::LinkCounters& links) {
  const MemberStatus status = member.status();
  write_role_metrics(out, status, settings);
  if (settings.ha && !settings.ha->standalone()) write_group_metrics(out, member, status);
  if (settings.ha) write_link_metrics(out, member.counters(), status);
  if (const auto site = member.site_status()) write_site_metrics(out, *site);

  const JournalState& journal = member.journal_state();
  const DiskSpace disk = member.disk_space();
  out.gauge("sequence", "The activation sequence that this journal holds.")
      .sample(number(sequence_of(journal.marks.held)));
  const auto upgrade = member.upgrade_status();
  out.gauge("feature_level", "The journal's feature level, or 0 while it has none.")
      .sample(upgrade ? number(upgrade->level) : 0);
  out.gauge("highest_feature_level", "The highest feature level that this program reads.")
      .sample(number(kHighestFeatureLevel));
  out.gauge("upgrade_due", "Whether this member is live and `baton upgrade finish` would raise the level.")
      .sample(upgrade && upgrade->due());
  out.gauge("journal_last_index", "The index of the newest log entry.").sample(number(journal.last));
  out.gauge("journal_bytes", "The journal's size on disk.").sample(disk.journal_bytes);
  out.gauge("disk_free_bytes", "Free space on the journal's disk.").sample(disk.free_bytes);
  out.gauge("disk_capacity_bytes", "The size of the journal's disk.").sample(disk.capacity_bytes);
  out.gauge("disk_spare_bytes", "The room that limits.min_free_disk is measured against.")
      .sample(disk.room ? disk.room->spare_or_none() : 0);
  out.histogram("sync_latency_seconds", "Time for one synced write to the local journal.",
                member.counters().sync_latency);
  out.histogram("commit_latency_seconds", "Time from appending an entry to its commit on every copy.",
                member.counters().commit_latency);
  out.counter("refused_identities_total",
              "Links refused because they reached the wrong group, member or journal.")
      .sample(links.refused_identities.load());
  out.counter("refused_handshakes_total", "Links refused for their secret or protocol.")
      .sample(links.refused_handshakes.load());
}

void write_client_metrics(MetricsText& out, const session::Statistics& clients) {
  out.gauge("connections", "Open client connections.").sample(clients.connections);
  out.counter("connections_accepted_total", "Client connections accepted.")
      .sample(clients.connections_accepted);
  out.counter("connections_refused_total", "Client connections refused for the limit.")
      .sample(clients.connections_refused);
  out.counter("logins_refused_total", "Client logins refused.").sample(clients.logins_refused);
  out.gauge("memory_limit_bytes", "limits.max_memory.").sample(clients.memory_limit);
  out.gauge("memory_used_bytes", "What clients make the broker hold.").sample(clients.memory_used);
  out.gauge("memory_waiting_connections", "Connections that are not read until there is memory for them.")
      .sample(clients.waiting_for_memory);
  out.counter("memory_evictions_total", "Times that a stalled client lost what it held in memory.")
      .sample(clients.memory_evictions);
}

std::string process_metrics(WallTime started) {
  double virtual_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  const auto family = [](std::string_view name, std::string_view type, std::string_view help, double value) {
    return fmt::format("# HELP process_{0} {2}\n# TYPE process_{0} {1}\nprocess_{0} {3}\n", name, type, help,
                       value);
  };
  return family("start_time_seconds", "gauge", "When the process started.",
                in_seconds(started.time_since_epoch())) +
         family("cpu_seconds_total", "counter", "Processor time used.",
                static_cast<double>(std::clock()) / CLOCKS_PER_SEC) +
         family("resident_memory_bytes", "gauge", "Memory in use.", resident_pages * getpagesize());
}

}  // namespace baton::admin
