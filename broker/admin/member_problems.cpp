#include "broker/admin/member_problems.h"

#include <fmt/format.h>

#include "base/bytes.h"
#include "base/text.h"

namespace baton::admin {
namespace {

constexpr Duration kStandbyLagToReport = 30s;
constexpr Duration kCertificateNotice = 14 * 24h;

// "b is away. c is catching up."
std::string missing_copies(const message::GroupReport& group) {
  std::string text;
  for (const auto& member : group.away) text += fmt::format(" {} is away.", member.name);
  for (const auto& backup : group.backups)
    if (!backup.in_sync) text += fmt::format(" {} is catching up.", backup.name);
  return text;
}

void add_copy_problems(Problems& problems, const MemberFacts& facts) {
  const MemberStatus& status = facts.status;
  if (!facts.in_group || !status.serving) return;
  constexpr std::string_view kStart = "Start the missing member, or read its log if it runs.";
  if (status.copies < facts.min_copies) {
    problems.push_back(
        {"too-few-copies", Severity::kCritical, "",
         fmt::format("Sends are held: ha.min_copies is {}, and the copies in sync number {}.{}",
                     facts.min_copies, status.copies, missing_copies(status.group)),
         fmt::format(
             "{} To go on with fewer copies, lower ha.min_copies on {}, and run `baton config reload` there.",
             kStart, facts.name)});
  } else if (status.copies == 1) {
    problems.push_back(
        {"single-copy", Severity::kWarning, "",
         fmt::format(
             "No backup is in sync: new messages are only on the disk of {}, and there can be no failover.{}",
             facts.name, missing_copies(status.group)),
         status.group.backups.empty()
             ? std::string(kStart)
             : "Wait for it. `baton status --wait in-sync` returns when it has caught up."});
  } else {
    for (const auto& member : status.group.away)
      problems.push_back({"member-away", Severity::kWarning, "",
                          fmt::format("{} is away, which leaves {} copies.", member.name, status.copies),
                          fmt::format("Start it. If it is gone for good, run `baton member forget {}`.",
                                      shell_word(member.name)),
                          member.name});
  }
}

void add_role_problems(Problems& problems, const MemberFacts& facts) {
  const MemberStatus& status = facts.status;
  const bool settled = status.state != MemberState::kStarting && status.state != MemberState::kStopping;
  if (facts.in_group && settled && !facts.zookeeper_connected)
    problems.push_back({"zookeeper-away", Severity::kWarning, "",
                        fmt::format("Failover is impossible: there is no session with ZooKeeper at {}. A "
                                    "group that serves goes on only while its backups stay in sync.",
                                    facts.zookeeper),
                        "Bring ZooKeeper back, or mend the network or the login to it. Do not stop or "
                        "restart any member until then.",
                        facts.name});
  if (status.state == MemberState::kWaiting)
    problems.push_back({"member-waiting", Severity::kWarning, "", status.reason,
                        "Start any member that is down. `baton journal age`, with every member named, says "
                        "which journal may go live and what to do otherwise.",
                        facts.name});
  if (status.warning.empty() ||
      (status.state == MemberState::kWaiting && status.reason.find(status.warning) != std::string::npos))
    return;
  if (status.backup_in_sync && !status.backup_can_take_over) {
    problems.push_back({"no-failover", Severity::kWarning, "", status.warning,
                        "Mend that before you stop the live member. `baton status --wait in-sync` returns "
                        "once a failover is possible.",
                        facts.name});
  } else {
    problems.push_back({"warning", Severity::kWarning, "", status.warning,
                        "Mend what it names. The member's log has the details.", facts.name});
  }
}

void add_disk_problems(Problems& problems, const MemberFacts& facts) {
  if (!facts.disk.room) return;
  const DiskRoom& room = *facts.disk.room;
  const bool counts = facts.status.state == MemberState::kLive || facts.status.state == MemberState::kInSync;
  // The share alone would cry wolf on a large disk.
  const bool low =
      room.spare_or_none() / 4 < room.min_free_bytes ||
      (facts.disk.free_bytes < facts.disk.capacity_bytes / 10 && facts.disk.free_bytes < 10 * kGiB);
  if (!is_full(room) && !low) return;
  const bool holds = counts && is_full(room);
  problems.push_back(
      {holds ? "disk-full" : "disk-low", holds ? Severity::kCritical : Severity::kWarning, "",
       fmt::format("{}he journal's disk has {} to spare, and producers stop at {} (limits.min_free_disk).",
                   holds ? "Producers are held back. T" : "T", format_bytes(room.spare_or_none()),
                   format_bytes(room.min_free_bytes)),
       fmt::format("Free space on that disk{}, or consume or purge messages: `baton queue list --sort bytes` "
                   "has the largest queues first.",
                   facts.disk.saved_bytes > 0
                       ? fmt::format(" (saved/ takes {})", format_bytes(facts.disk.saved_bytes))
                       : ""),
       facts.name});
}

void add_site_problems(Problems& problems, const MemberFacts& facts) {
  if (!facts.site || (!facts.status.serving && facts.status.state != MemberState::kStandby)) return;
  const SiteStatus& site = *facts.site;
  if (!site.connected) {
    problems.push_back(
        {"standby-away", Severity::kWarning, site.other_site,
         "The sites have no link, so new messages do not reach the standby site. " + site.reason,
         "Check the network between the sites, and run `baton site status` at both."});
  } else if (site.lag > kStandbyLagToReport) {
    problems.push_back({"standby-behind", Severity::kWarning, site.other_site,
                        fmt::format("The standby site is {} behind, which a promotion now would lose.",
                                    format_duration(site.lag.value_or(Duration{}))),
                        "Check the link's bandwidth and the standby's disk, or send less. `baton site "
                        "status` shows whether it is catching up."});
  }
}

void add_certificate_problems(Problems& problems, const MemberFacts& facts) {
  for (const CertificateFacts& each : facts.certificates) {
    if (each.reload_refused)
      problems.push_back({"certificate", Severity::kWarning, each.port,
                          fmt::format("The new TLS files of the {} port were refused. The old ones are in "
                                      "use, but a restart would take the new.",
                                      each.port),
                          "The member's log says what is wrong with them. Mend that, and send it SIGHUP.",
                          facts.name});
    if (!each.expires || *each.expires - facts.now >= kCertificateNotice) continue;
    problems.push_back(
        {"certificate", *each.expires - facts.now < 24h ? Severity::kCritical : Severity::kWarning, each.port,
         fmt::format("A certificate that the {} port depends on {} at {}.", each.port,
                     *each.expires <= facts.now ? "expired" : "expires", format_time(*each.expires)),
         "Put the renewed files in place, and send the member SIGHUP. Open connections stay.", facts.name});
  }
}

}  // namespace

Problems problems_of_member(const MemberFacts& facts) {
  Problems problems;
  add_copy_problems(problems, facts);
  add_role_problems(problems, facts);
  add_disk_problems(problems, facts);
  add_site_problems(problems, facts);
  add_certificate_problems(problems, facts);
  return problems;
}

}  // namespace baton::admin
