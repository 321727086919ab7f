#include "cli/journal_commands.h"

#include <nlohmann/json.hpp>

#include "base/log.h"
#include "broker/admin/journal_report.h"
#include "cli/commands.h"
#include "cli/journal_target.h"
#include "cli/output.h"
#include "cli/quorum_session.h"
#include "journal/saved.h"
#include "quorum/eligibility.h"

namespace baton::cli {
namespace {

using journal::StoppedJournal;

// A description of the journal's damage, or empty if it has none.
std::string damage_in(const StoppedJournal& stopped, const RowVisitor& visit = nullptr) {
  try {
    stopped.verify(visit);
    return {};
  } catch (const journal::Damaged& finding) {
    return finding.what();
  }
}

Exit show_history(const Arguments& arguments) {
  const Json history = JournalTarget::of(arguments).ask(
      arguments, [](const StoppedJournal& stopped) { return admin::history_report(stopped.state()); },
      [](AdminClient& member) { return member.get("/api/journal/history"); });
  report(arguments, history, [&] {
    std::vector<std::vector<std::string>> rows;
    for (const Json& row : history) {
      rows.push_back({shown(row.at("sequence")), shown(row.at("member")), shown(row.at("activated_at")),
                      shown(row.at("cause")), shown(row.at("first_index"))});
    }
    print_table({"SEQUENCE", "MEMBER", "TIME", "CAUSE", "FIRST ENTRY"}, rows);
  });
  return Exit::kDone;
}

Exit verify_whole_journal(const Arguments& arguments) {
  const Json result = JournalTarget::of(arguments).ask(
      arguments,
      [](const StoppedJournal& stopped) -> Json {
        queues::UnreadableCount unreadable;
        const std::string damage = damage_in(
            stopped, [&](std::string_view /*key*/, std::string_view value) { unreadable.add_row(value); });
        return admin::verify_report(damage.empty() ? "" : stopped.explain(journal::Damaged("{}", damage)),
                                    unreadable);
      },
      [](AdminClient& member) {
        return member.call("POST", "/api/journal/verify", Json::object(), kWholeJournalTimeout);
      });
  const bool intact = result.at("intact") == true;
  report(arguments, result, [&] {
    print_line(intact ? "The journal is intact." : "Failed: " + shown(result.at("damage")));
    if (const std::uint64_t set_aside = result.value("set_aside", 0U); set_aside > 0)
      print_note(fmt::format("{} messages that could not be decoded were set aside in the queue {}.",
                             set_aside, kUnreadableQueue));
  });
  return intact ? Exit::kDone : Exit::kCheckFailed;
}

// Runs `change` with the directory locked, and reports the IDs that it has afterwards.
Exit change_stopped(const Arguments& arguments,
                    const std::function<std::string(const JournalTarget&, StoppedJournal&)>& change) {
  log::set_level(log::Level::kOff);
  const JournalTarget target = JournalTarget::of(arguments);
  check_owner(*target.data_dir);
  std::optional<StoppedJournal> stopped;
  try {
    stopped.emplace(*target.data_dir, journal::DataDirectory::Access::kWrite);
    const std::string outcome = change(target, *stopped);
    const JournalState state = stopped->state();
    report(arguments, {{"member_id", state.marks.member_id.text()}, {"journal_id", state.journal_id.text()}},
           [&] { print_line(outcome); });
  } catch (const journal::InUse& error) {
    throw Error("{}. Stop the member first", error.what());
  } catch (const journal::Damaged& finding) {
    throw Error("{}", stopped->explain(finding));
  }
  return Exit::kDone;
}

std::string rebuild_damaged(const Arguments& arguments, const JournalTarget& target, StoppedJournal& stopped,
                            const std::string& damage) {
  if (target.settings && !target.settings->ha) {
    throw Error(
        "the journal is damaged ({}), and a standalone broker has no peer to rebuild it from. Restore a "
        "backup",
        damage);
  }
  print_note(fmt::format("The journal in {} is damaged ({}).", stopped.root().string(), damage));
  confirm(arguments, "Move it to saved/, and start with an empty one that copies the live member's?");
  stopped.replace_damaged();
  return fmt::format("The damaged journal is kept in {}. Start the member, and it copies the live member's.",
                     journal::list_saved(stopped.root()).back().path.string());
}

Exit rejoin_group(const Arguments& arguments) {
  return change_stopped(arguments, [&](const JournalTarget& target, StoppedJournal& stopped) {
    if (const std::string damage = damage_in(stopped); !damage.empty()) {
      return rebuild_damaged(arguments, target, stopped, damage);
    }
    if (target.settings && target.settings->ha) {
      const auto view = QuorumSession(*target.settings->ha).read().view;
      if (view && view->record && !view->holder && is_current(stopped.state(), *view->record)) {
        print_note(
            "This journal is current, and no member is live. Unless another one is current too, the group "
            "will need `baton quorum force` afterwards.");
      }
    }
    print_note(
        "The member gets a new ID, and cannot go live until it has caught up. If the live member's journal "
        "differs, it replaces this one, which is then kept under saved/.");
    confirm(arguments, fmt::format("Rejoin {}?", stopped.root().string()));
    stopped.rejoin();
    return std::string("Rejoined. Start the member, and it follows the live one.");
  });
}

Exit detach_from_group(const Arguments& arguments) {
  return change_stopped(arguments, [&](const JournalTarget& /*target*/, StoppedJournal& stopped) {
    print_note(
        "The journal gets a new ID, and leaves its group for good. It may lack messages that the group has "
        "acknowledged, and if the group goes on, both will deliver the messages that it has.");
    confirm(arguments, fmt::format("Detach {}?", stopped.root().string()));
    stopped.detach();
    return std::string(
        "Detached. Start it with settings that have no [ha], or as the primary of a new group.");
  });
}

}  // namespace

void add_journal_commands(Command& program) {
  Command& family = program.add("journal", "Inspect, back up, restore and repair a member's journal");
  add_age_command(family);
  names_directory(family.add("history", "List who went live, when and why"))
      .talks_to_member()
      .reports()
      .runs(show_history);
  names_directory(family.add("verify", "Read the whole journal and check it"))
      .talks_to_member()
      .reports()
      .runs(verify_whole_journal);
  add_backup_commands(family);
  names_directory(
      family.add("rejoin",
                 "Let a stopped member's restored, cloned, foreign or damaged journal follow the group"))
      .asks_first()
      .reports()
      .runs(rejoin_group);
  names_directory(
      family.add("detach", "Take a stopped member's journal out of its group, to serve it standalone"))
      .asks_first()
      .reports()
      .runs(detach_from_group);
  add_saved_commands(family);
}

}  // namespace baton::cli
