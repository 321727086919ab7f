#include "member/reasons.h"

#include <fmt/format.h>

#include <vector>

namespace baton::reason {
namespace {

constexpr const char* kForceNewest =
    "Stop every member, find the newest journal with `baton journal age`, and run `baton quorum force` "
    "there.";
constexpr const char* kRejoin =
    "stop this member and run `baton journal rejoin`; what it holds is then kept under saved/.";
constexpr const char* kSameZooKeeper =
    "check that ha.zookeeper names the same ensemble and chroot on all of the group's members";
constexpr Duration kClockTolerance = 2s;

std::uint64_t held_sequence(const JournalState& state) { return number(sequence_of(state.marks.held)); }

}  // namespace

std::string standalone() { return "Standalone. Messages are acknowledged on one copy."; }

std::string live(const Activation& current, const message::GroupReport& group, bool require_backup) {
  std::vector<std::string> in_sync;
  std::vector<std::string> catching_up;
  for (const message::FollowerReport& backup : group.backups)
    (backup.in_sync ? in_sync : catching_up).push_back(backup.name);
  std::vector<std::string> parts;
  if (!in_sync.empty()) parts.push_back(fmt::format("with {} in sync", fmt::join(in_sync, ", ")));
  if (!catching_up.empty()) parts.push_back(fmt::format("with {} catching up", fmt::join(catching_up, ", ")));
  if (parts.empty()) parts.emplace_back("without a backup");

  std::string risk = in_sync.empty() ? " Messages are acknowledged on one copy." : "";
  if (1 + in_sync.size() < group.min_copies) {
    risk =
        require_backup && group.min_copies == 2
            ? " Sends are held back until a backup is in sync (require_backup)."
            : fmt::format(" Sends are held back until {} copies are in sync (min_copies).", group.min_copies);
  }
  return fmt::format("Live at sequence {} ({}), {}.{}", number(current.version.sequence),
                     name_of(current.cause), fmt::join(parts, " and "), risk);
}

std::string on_probation(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names)
    text += fmt::format(
        " {} has been slow or silent, and counts as a copy again once it keeps up. If that lasts, "
        "check its disk, its load and the network to it.",
        name);
  return text;
}

std::string disk_stalled() { return "This member's disk has stopped syncing. Waiting for it to go on."; }

std::string no_zookeeper(const std::string& error) {
  return fmt::format("No member answers as live, and ZooKeeper cannot say who may go live: {}.", error);
}

std::string asking(const Address& peer) {
  return fmt::format("This journal is current. Asking {} whether it is live before taking the role.",
                     peer.text());
}

std::string refused(const Address& peer, const std::string& cause) {
  return fmt::format("The connection to {} was refused: {}.", peer.text(), cause);
}

std::string awaiting_first_start() {
  return "The group has no record in ZooKeeper yet. Waiting for a primary to create it. To start the group "
         "from this member instead, stop it and run `baton quorum init`.";
}

std::string peer_unasked(const Address& peer) {
  return fmt::format(
      "The group has no record in ZooKeeper. Waiting for {} to say that it was never in the group. If this "
      "is the group's first start, start that member, or stop this one and run `baton quorum init`.",
      peer.text());
}

std::string peer_has_messages(const std::string& peer) {
  return fmt::format(
      "The group has no record in ZooKeeper yet, and {} has messages while this journal is empty. Give that "
      "member the primary role, or stop it and run `baton quorum init` there.",
      peer);
}

std::string record_lost(const std::string& group, const JournalState& state) {
  return fmt::format(
      "ZooKeeper has no record of group {}, though journal {} has been in a group (sequence {}). If the "
      "settings name the right group and ZooKeeper, its data was lost. Stop the member with the newest "
      "journal, and run `baton quorum recover` there, which loses nothing. If that refuses: {}",
      group, state.journal_id.text(), held_sequence(state), kForceNewest);
}

std::string record_lost_while_in_sync() {
  return "ZooKeeper has lost the group's current record. The group serves, but stops if it loses any member. "
         "Run `baton quorum repair`, which stops nobody. Once no member serves, only `baton quorum force` "
         "helps.";
}

std::string peer_outlived_record(const JournalState& state, const std::string& peer,
                                 const JournalId& theirs) {
  return fmt::format(
      "ZooKeeper has no record of the group, but {} has been in it with journal {}, so this member's journal "
      "{} does not start a new one. {}",
      peer, theirs.text(), state.journal_id.text(), kForceNewest);
}

std::string peer_is_current(const std::string& peer) {
  return fmt::format("Waiting for {}, whose journal is current, to go live.", peer);
}

std::string stale(const JournalState& state, const Record& record) {
  const Activation& current = record.activation;
  const std::string mine = state.marks.held ? fmt::format("is stale, at sequence {}", held_sequence(state))
                                            : "has yet to get in sync";
  return fmt::format(
      "This journal {}. Waiting for {}, which raised the sequence to {}, or for a backup that was in sync "
      "with it. If their data is lost for good, `baton quorum force` goes on from this journal and may lose "
      "acknowledged messages.",
      mine, current.member_name, number(current.version.sequence));
}

std::string foreign(const JournalState& state, const JournalId& groups) {
  return fmt::format(
      "This directory holds journal {}, but the group's is {}. Check `data_dir` and `group`. To follow the "
      "group, {}",
      state.journal_id.text(), groups.text(), kRejoin);
}

std::string ahead_of_record(const JournalState& state, const Record& record) {
  return fmt::format(
      "This journal holds sequence {}, which the record's sequence {} does not succeed: ZooKeeper was put "
      "back in time, or another journal was forced. To go on from this journal, stop every member and run "
      "`baton quorum force` here. To follow the group instead, {}",
      held_sequence(state), number(record.activation.version.sequence), kRejoin);
}

std::string log_ahead_of_record(const JournalState& state, const Record& record) {
  return fmt::format(
      "This journal has entries of sequence {}, but the record says {}. If that lasts, ZooKeeper has lost a "
      "write. {}",
      number(state.history.back().version.sequence), number(record.activation.version.sequence),
      kForceNewest);
}

std::string ahead_of_live(const JournalState& state, const std::string& live, Sequence sequence) {
  return fmt::format(
      "{} is live at sequence {}, which is not above this journal's {}, so it may lack acknowledged messages "
      "that are here. To follow it anyway, {}",
      live, number(sequence), held_sequence(state), kRejoin);
}

std::string peer_ahead_of_record(const std::string& peer, Sequence sequence, const Record& record) {
  return fmt::format(
      "{} holds sequence {}, but the record says {}. If that lasts, ZooKeeper has lost a write. {}", peer,
      number(sequence), number(record.activation.version.sequence), kForceNewest);
}

std::string clone(const std::string& live, const JournalState& state) {
  return fmt::format(
      "{} is live with this member's own ID {}, so this directory is a copy of its. To follow it, {}", live,
      state.marks.member_id.text(), kRejoin);
}

std::string leaving_role_to_another() { return "Waiting for a moment, so that another member can go live."; }

std::string live_not_ready(const std::string& live) {
  return fmt::format("{} is live, and must raise the sequence before it takes a follower.", live);
}

std::string spare(const std::string& live, const std::string& follower) {
  return fmt::format("Waiting as a spare: {} is live, and {} is its backup.", live, follower);
}

std::string level_too_high(const std::string& live, FeatureLevel level) {
  return fmt::format(
      "{} is live with a journal at feature level {}, and this member reads only up to level {}. Upgrade "
      "Baton here.",
      live, number(level), number(kHighestFeatureLevel));
}

std::string too_old_as_follower_name(FeatureLevel level) {
  return fmt::format(
      "its journal is at feature level {}, which this member cannot read. Upgrade Baton here. Only a member "
      "that "
      "reads that level",
      number(level));
}

std::string follower_too_old(const std::string& follower, FeatureLevel reads, FeatureLevel level) {
  return fmt::format(
      "{} is refused as a follower: it reads only up to feature level {}, and the journal is at level {}. "
      "Upgrade "
      "Baton there.",
      follower, number(reads), number(level));
}

std::string holder_unreachable(const Registration& holder) {
  return fmt::format(
      "This journal is stale. Waiting for {}, which holds the lock but does not answer{}. Check that member "
      "and the network to it.",
      holder.name, holder.endpoints.member ? " at " + holder.endpoints.member->text() : "");
}

std::string holder_rejects(const std::string& holder) {
  return fmt::format("{} holds the lock and is running, so this member does not take the role.", holder);
}

std::string peer_has_longer_log(const std::string& peer) {
  return fmt::format("Leaving the role to {}, whose journal is current too and whose log is longer.", peer);
}

std::string lost_committed(const std::string& peer) {
  return fmt::format(
      "This member's disk has lost entries that {0} knows as committed, so it waits for {0} to go live. If "
      "that lasts, `baton status` on {0} says why.",
      peer);
}

std::string no_record_at(const std::string& zookeeper) {
  return fmt::format("ZooKeeper at {} has no record of the group: {}", zookeeper, kSameZooKeeper);
}

std::string other_record_at(const std::string& zookeeper, const JournalState& state, const Record& record) {
  return fmt::format(
      "the record in ZooKeeper at {} names sequence {} of journal {}, not the version that is held, sequence "
      "{} "
      "of journal {}: {}",
      zookeeper, number(record.activation.version.sequence), record.journal_id.text(), held_sequence(state),
      state.journal_id.text(), kSameZooKeeper);
}

std::string no_lock_at(const std::string& zookeeper, const std::string& live) {
  return fmt::format("ZooKeeper at {} has the record but not the lock that {} holds, so it may be a copy: {}",
                     zookeeper, live, kSameZooKeeper);
}

std::string could_not_serve(const std::string& failure) {
  return fmt::format("it could not serve when it last had the role ({}), and will soon offer to try again",
                     failure);
}

std::string cannot_take_over(const std::string& backup, const std::string& hindrance) {
  return fmt::format("{} cannot take over: {}.", backup, hindrance);
}

std::string cannot_go_on_alone(const std::string& hindrance) {
  return fmt::format("This member would stop serving if it lost its backup: {}.", hindrance);
}

std::string clocks_differ(const std::string& partner, Duration offset) {
  const Duration size = std::chrono::abs(offset);
  if (size <= kClockTolerance) return "";
  return fmt::format(
      "The clock of {} is {} {} this member's. A failover would shift expiry and scheduled delivery by as "
      "much: "
      "synchronise the clocks.",
      partner, format_duration(std::chrono::round<std::chrono::seconds>(size)),
      offset > Duration{} ? "ahead of" : "behind");
}

}  // namespace baton::reason
