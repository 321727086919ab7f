#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "broker/admin/journal_report.h"
#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/members_table.h"
#include "cli/output.h"
#include "cli/stopped_member.h"
#include "member/recovery.h"
#include "member/site_step.h"
#include "quorum/eligibility.h"

namespace baton::cli {
namespace {

config::Settings group_settings(const Arguments& arguments) {
  log::set_level(log::Level::kOff);  // The command reports errors itself.
  config::Settings settings = config::load_settings(arguments.required("--config"));
  if (!settings.ha) throw UsageError("{} has no [ha], so it names no group", settings.file.string());
  return settings;
}

void advance_and_report(const Arguments& arguments, StoppedMember& member, Cause cause) {
  member.advance(cause);
  const config::Settings& settings = member.settings();
  const std::string journal_id = member.state().journal_id.text();
  const auto sequence = number(sequence_of(member.state().marks.held));
  report(arguments, {{"group", settings.ha->group}, {"journal_id", journal_id}, {"sequence", sequence}}, [&] {
    print_line(
        fmt::format("Journal {} of {} is now current in group {}, at sequence {}. Start {}, then any other "
                    "member that is stopped.",
                    journal_id, settings.name, settings.ha->group, sequence, settings.name));
  });
}

// Both overrides would make this site serve without the checks of a promotion.
void refuse_on_standby(StoppedMember& member) {
  const auto& record = member.view().record;
  const config::SiteSettings& site = member.settings().ha->site;
  if (record && !record->site.empty() && !site.name.empty() && record->site != site.name)
    throw Error("the record is that of site {}, not of site {}. Check ha.site.name and ha.zookeeper",
                record->site, site.name);
  if (record ? !record->serving() : is_standby_journal(member.state(), site))
    throw Error(
        "this member's site is a standby. To make it serve, start the member and run `baton site promote`");
  for (const auto& [address, answer] : member.ask_other_site()) {
    if (answer.status && answer.status->live && answer.status->site.name != site.name)
      throw Error(
          "{} is live at the other site. To follow that site, start this member and run `baton site follow`",
          answer.name);
  }
}

Exit repair_quorum(const Arguments& arguments) {
  const Json answer = AdminClient(arguments).call("POST", "/api/quorum/repair", nullptr, 1min);
  report(arguments, answer, [&] {
    print_line(fmt::format("The record is written again, at sequence {}. The group can fail over.",
                           shown(answer.at("sequence"))));
  });
  return Exit::kDone;
}

Exit show_quorum(const Arguments& arguments) {
  Json record;
  if (arguments.has("--config") && !arguments.has("--admin")) {
    const config::HaSettings ha = *group_settings(arguments).ha;
    record = admin::quorum_report(ha.group, QuorumSession(ha).view());
  } else {
    record = AdminClient(arguments).get("/api/quorum");
  }
  report(arguments, record, [&] {
    if (record.at("sequence").is_null()) {
      print_line(fmt::format(
          "ZooKeeper has no record of group {}. If a member serves, `baton quorum repair` writes it again.",
          shown(record.at("group"))));
    } else {
      const Json& lock = record.at("lock");
      print_fields(
          {{"Group", shown(record.at("group"))},
           {"Journal", shown(record.at("journal_id"))},
           {"Sequence", shown(record.at("sequence"))},
           {"Raised", fmt::format("{} by {} ({})", shown(record.at("activated_at")),
                                  shown(record.at("member")), shown(record.at("cause")))},
           {"Site", record.value("site", Json()).is_null()
                        ? ""
                        : fmt::format("{} ({})", shown(record.at("site")), shown(record.at("site_role")))},
           {"Lock", lock.is_null() ? "free" : "held by " + shown(lock.at("name"))}});
    }
    print_members(record.at("members"), record.at("lock"));
  });
  return Exit::kDone;
}

Exit init_quorum(const Arguments& arguments) {
  constexpr const char* kForceInstead =
      "If ZooKeeper has lost the record, find the newest journal with `baton journal age`, and run "
      "`baton quorum force` there";
  StoppedMember member(group_settings(arguments));
  refuse_on_standby(member);
  if (member.view().record) {
    throw Error("group {} has a record already. `baton quorum show` prints it", member.settings().ha->group);
  }
  if (member.state().marks.in_group) throw Error("this journal has been in a group. {}", kForceInstead);
  // This command does not wait for silent peers, but it heeds those that answer.
  for (const auto& [address, answer] : member.ask_peers()) {
    if (!answer.status) continue;
    if (answer.status->marks.in_group)
      throw Error("{} has been in the group. {}", answer.name, kForceInstead);
    if (member.state().empty() && answer.status->last != LogIndex{}) {
      confirm(
          arguments,
          fmt::format("{} has a journal with entries, and this one is empty. Start the group without them?",
                      answer.name));
    }
  }
  advance_and_report(arguments, member, Cause::kFirstStart);
  return Exit::kDone;
}

std::string what_force_loses(const JournalState& state, const std::optional<Record>& record) {
  if (record && is_current(state, *record))
    return "This journal is current already, so no acknowledged message is lost.";
  if (state.empty()) return "This journal is empty. EVERY message and queue of the group will be lost.";
  const std::string end =
      fmt::format("This journal ends at entry {}, written at {} under sequence {}.", number(state.last),
                  format_time(state.last_write.value_or(WallTime{})),
                  number(state.history.empty() ? Sequence{} : state.history.back().version.sequence));
  const char* loss =
      "Messages that were acknowledged after that will be lost, and those consumed since will come again.";
  if (!record)
    return fmt::format("{} ZooKeeper has no record, so another member may have gone further. {}", end, loss);
  if (record->journal_id != state.journal_id) {
    return fmt::format(
        "This is journal {}, and the group's is {}. EVERY message and queue of the group will be lost.",
        state.journal_id.text(), record->journal_id.text());
  }
  if (has_seen_beyond(state, *record))
    return fmt::format("{} The record is older, so another member may have gone further. {}", end, loss);
  return fmt::format("{} {} raised the sequence to {} at {}. {}", end, record->activation.member_name,
                     number(record->activation.version.sequence), format_time(record->activation.time), loss);
}

Exit force_quorum(const Arguments& arguments) {
  StoppedMember member(group_settings(arguments));
  refuse_on_standby(member);
  const JournalState state = member.state();
  const auto& record = member.view().record;
  if (const auto& holder = member.view().holder) {
    throw Error("{} holds the lock. Stop it first. If it has died, ZooKeeper frees the lock within about {}",
                holder->name, format_duration(member.settings().ha->session_timeout));
  }
  const auto peers = member.ask_peers();
  for (const auto& [address, answer] : peers) {
    if (answer.status && answer.status->live)
      throw Error(
          "{} is live. Stop it first. If ZooKeeper has lost the record, `baton quorum repair` there stops "
          "nobody",
          answer.name);
  }

  print_note(what_force_loses(state, record));
  if (state.lacks_messages()) {
    print_note(
        "It stopped while it was catching up, and lacks some messages that had been consumed by then.");
  }
  for (const auto& [address, answer] : peers) {
    if (!answer.status) {
      print_note(fmt::format("{} could not be asked ({}).", address.text(), answer.cause));
    } else if (answer.status->journal_id == state.journal_id &&
               std::pair(sequence_of(answer.status->marks.held), answer.status->last) >
                   std::pair(sequence_of(state.marks.held), state.last)) {
      print_note(fmt::format("{} is at sequence {} and entry {}, so its journal may be newer.", answer.name,
                             number(sequence_of(answer.status->marks.held)), number(answer.status->last)));
    }
  }
  print_note(
      "Stop every member that cannot be reached first: one that still serves would acknowledge messages that "
      "are then lost.");
  confirm(arguments, fmt::format("Make the journal of {} the current one?", member.settings().name));
  advance_and_report(arguments, member, Cause::kForced);
  return Exit::kDone;
}

Exit recover_quorum(const Arguments& arguments) {
  StoppedMember member(group_settings(arguments));
  refuse_on_standby(member);
  const config::HaSettings& ha = *member.settings().ha;
  if (member.view().record)
    throw Error("group {} has a record, so there is nothing to recover. `baton quorum show` prints it",
                ha.group);
  Situation situation = situation_of(ha, 0);
  situation.read = QuorumRead{member.view()};
  for (auto& [address, answer] : member.ask_peers())
    situation.peers.push_back({address, true, std::move(answer)});
  if (const std::string doubt =
          doubt_about_recovery(member.settings().name, member.state(), member.roster(), situation);
      !doubt.empty())
    throw Error("nothing was changed, because {}", doubt);
  advance_and_report(arguments, member, Cause::kForced);
  return Exit::kDone;
}

}  // namespace

void add_quorum_commands(Command& program) {
  Command& family = program.add("quorum", "Read, create or override the group's record in ZooKeeper");
  family.add("show", "Print the record, the lock and the running members")
      .option("--config", "FILE", "A member's settings, to ask their ZooKeeper directly")
      .talks_to_member()
      .reports()
      .runs(show_quorum);
  family.add("repair", "Write the record again after ZooKeeper has lost it, while the group still serves")
      .talks_to_member()
      .reports()
      .runs(repair_quorum);
  const auto on_stopped_member = [&](const char* name, const char* summary) -> Command& {
    return family.add(name, summary)
        .option("--config", "FILE", "The stopped member's settings", Occurs::kRequired)
        .asks_first()
        .reports();
  };
  on_stopped_member("init", "Start a new group from this member, without waiting for its peers")
      .runs(init_quorum);
  family
      .add("recover", "Write a lost record from this member's journal, if the others show that it is current")
      .option("--config", "FILE", "The stopped member's settings", Occurs::kRequired)
      .reports()
      .runs(recover_quorum);
  on_stopped_member("force",
                    "Make this member's journal the current one, which can lose acknowledged messages")
      .runs(force_quorum);
}

}  // namespace baton::cli
