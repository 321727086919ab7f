#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>
#include <vector>

#include "base/log.h"
#include "broker/admin/journal_report.h"
#include "cli/journal_commands.h"
#include "cli/journal_target.h"
#include "cli/output.h"
#include "cli/quorum_session.h"

namespace baton::cli {
namespace {

Address admin_address(const std::string& text, const char* expected) {
  const auto address = Address::parse(text);
  if (!address) throw UsageError("\"{}\" is not {}", text, expected);
  return *address;
}

std::vector<JournalTarget> age_targets(const Arguments& arguments) {
  std::vector<JournalTarget> targets;
  for (const auto& file : arguments.texts("--config")) targets.push_back(JournalTarget::of_settings(file));
  for (const auto& path : arguments.texts("--data-dir")) targets.push_back(JournalTarget::of_directory(path));
  for (const auto& text : arguments.texts("--admin")) {
    targets.push_back(JournalTarget::of_admin(admin_address(text, "HOST:PORT")));
  }
  for (const auto& text : arguments.texts("MEMBER")) {
    if (std::filesystem::is_directory(text)) {
      targets.push_back(JournalTarget::of_directory(text));
    } else if (std::filesystem::exists(text)) {
      targets.push_back(JournalTarget::of_settings(text));
    } else {
      targets.push_back(
          JournalTarget::of_admin(admin_address(text, "a settings file, a data directory or HOST:PORT")));
    }
  }
  if (targets.empty()) targets.push_back(JournalTarget::of(arguments));
  return targets;
}

// `group` comes from another target's settings. It is used for a bare directory, which has no settings.
Json age_of(const Arguments& arguments, const JournalTarget& target, const config::HaSettings* group) {
  const auto measure = [&](const std::optional<JournalState>& state) {
    admin::RecordLookup lookup{.read = {.error = "no settings were given that name it"}};
    if (target.settings) group = target.settings->ha ? &*target.settings->ha : nullptr;
    if (group != nullptr) {
      lookup.read = QuorumSession(*group).read();
    } else {
      lookup.standalone = target.settings || !(state->marks.in_group || state->marks.pending);
    }
    Json age{{"name", target.settings ? target.settings->name : target.label}};
    age.update(admin::age_report(state, lookup));
    return age;
  };
  return target.ask(
      arguments, [&](const journal::StoppedJournal& stopped) { return measure(stopped.state()); },
      [](AdminClient& member) { return member.get("/api/journal"); }, [&] { return measure(std::nullopt); });
}

bool is_up_to_date(const Json& age) {
  return age.at("verdict") == "current" || age.at("verdict") == "standalone";
}

std::string members_line(const Json& members) {
  std::string line;
  for (const Json& member : members) {
    const Json& state = member.at("state");
    line += (line.empty() ? "" : ", ") + shown(member.at("name")) +
            (state.is_null() ? "" : " (" + shown(state) + ")");
  }
  return line;
}

void print_age(const Json& age) {
  const std::string raised = age.at("activated_at").is_null()
                                 ? "never"
                                 : fmt::format("{} by {} ({})", shown(age.at("activated_at")),
                                               shown(age.at("activated_by")), shown(age.at("cause")));
  const Json& groups = age.at("quorum_sequence");
  print_fields({{"Member", fmt::format("{} ({})", shown(age.at("name")), shown(age.at("member_id")))},
                {"Journal", shown(age.at("journal_id"))},
                {"Sequence", shown(age.at("sequence")) + (age.at("rejoined") == true ? " (rejoined)" : "")},
                {"Group's sequence", age.at("verdict") == "standalone" ? ""
                                     : groups.is_null()                ? "unknown"
                                                                       : shown(groups)},
                {"Raised", raised},
                {"Last entry", fmt::format("{}, under sequence {}", shown(age.at("last_index")),
                                           shown(age.at("log_sequence")))},
                {"Last write", shown(age.at("last_write_at"))},
                {"Epoch", age.value("epoch", 0) == 0 ? ""
                                                     : fmt::format("{}, of site {}", shown(age.at("epoch")),
                                                                   shown(age.at("epoch_site")))},
                {"Copies", age.value("copies", 0) == 0 ? "" : shown(age.at("copies"))},
                {"Members", members_line(age.value("members", Json::array()))},
                {"Verdict", shown(age.at("verdict"))}});
  print_line();
  print_line(shown(age.at("advice")));
}

// Adds `newest` and `advice`. A log that reaches a later version holds all that was committed under earlier
// ones.
void name_newest(Json& comparison) {
  std::vector<const Json*> candidates;
  Json groups_journal;
  bool all_read = true;
  for (const Json& age : comparison.at("journals")) {
    all_read = all_read && !age.contains("error");
    if (age.contains("error")) continue;
    if (age.at("last_index") != 0 || is_up_to_date(age)) candidates.push_back(&age);
    if (!age.at("quorum_journal_id").is_null()) groups_journal = age.at("quorum_journal_id");
  }
  const auto foreign = [&](const Json* age) { return age->at("journal_id") != groups_journal; };
  if (!std::ranges::all_of(candidates, foreign)) std::erase_if(candidates, foreign);
  std::set<std::string> journals;
  for (const Json* age : candidates) journals.insert(shown(age->at("journal_id")));
  if (journals.size() != 1) {
    const char* why_none = !journals.empty() ? "These are different journals, so none is newer than another."
                           : all_read        ? "None of these holds anything."
                                             : "The newest may be one that could not be read.";
    comparison.update({{"newest", nullptr}, {"advice", why_none}});
    return;
  }

  const auto rank = [](const Json* age) {
    return std::tuple(age->value("epoch", std::uint64_t{0}), shown(age->value("epoch_site", Json())),
                      is_up_to_date(*age), age->at("log_sequence").get<std::uint64_t>(),
                      age->at("last_index").get<std::uint64_t>(), age->at("sequence").get<std::uint64_t>());
  };
  const Json& newest = **std::ranges::max_element(candidates, {}, rank);
  std::string advice = fmt::format("{} holds the newest journal{}. ", shown(newest.at("name")),
                                   all_read ? "" : " of those that could be read");
  if (newest.at("verdict") == "no-record") {
    advice += "If ZooKeeper has lost the record, stop every member and run `baton quorum force` there.";
  } else if (newest.at("verdict") == "unknown") {
    advice += "Only ZooKeeper can say whether it is current.";
  } else {
    advice += shown(newest.at("advice"));
  }
  const Json name = newest.at("name");
  comparison.update({{"newest", name}, {"advice", advice}});
}

void print_comparison(const Json& comparison) {
  std::vector<std::vector<std::string>> rows;
  for (const Json& age : comparison.at("journals")) {
    rows.emplace_back();
    for (const char* field :
         {"name", "journal_id", "sequence", "log_sequence", "last_index", "last_write_at", "verdict"}) {
      rows.back().push_back(shown(age.value(field, Json())));
    }
  }
  print_table({"MEMBER", "JOURNAL", "SEQUENCE", "LOG SEQUENCE", "LAST ENTRY", "LAST WRITE", "VERDICT"}, rows);
  print_line();
  for (const Json& age : comparison.at("journals")) {
    if (age.contains("error")) print_line(shown(age.at("name")) + ": " + shown(age.at("error")));
  }
  print_line(shown(comparison.at("advice")));
}

Exit show_age(const Arguments& arguments) {
  log::set_level(log::Level::kOff);  // The advice says what went wrong with ZooKeeper.
  const auto targets = age_targets(arguments);
  const config::HaSettings* group = nullptr;
  for (const auto& target : targets) {
    if (group == nullptr && target.settings && target.settings->ha) group = &*target.settings->ha;
  }
  if (targets.size() == 1) {
    const Json age = age_of(arguments, targets.front(), group);
    report(arguments, age, [&] { print_age(age); });
    return is_up_to_date(age) ? Exit::kDone : Exit::kCheckFailed;
  }

  Json journals = Json::array();
  for (const auto& target : targets) {
    try {
      journals.push_back(age_of(arguments, target, group));
    } catch (const Error& error) {
      journals.push_back({{"name", target.label}, {"verdict", "unknown"}, {"error", error.what()}});
    }
  }
  Json comparison{{"journals", journals}};
  name_newest(comparison);
  report(arguments, comparison, [&] { print_comparison(comparison); });
  return std::all_of(journals.begin(), journals.end(), is_up_to_date) ? Exit::kDone : Exit::kCheckFailed;
}

}  // namespace

void add_age_command(Command& family) {
  family.add("age", "Say how current a journal is, or which of several is the newest")
      .argument("MEMBER", "A settings file, a data directory or an admin port", Occurs::kAnyNumber)
      .option("--config", "FILE", "A member's settings", Occurs::kAnyNumber)
      .option("--data-dir", "DIR", "A stopped member's data directory, or a backup", Occurs::kAnyNumber)
      .option("--admin", "HOST:PORT", "A running member's admin port", Occurs::kAnyNumber)
      .talks_to_member()
      .reports()
      .runs(show_age);
}

}  // namespace baton::cli
