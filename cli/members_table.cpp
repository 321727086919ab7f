#include "cli/members_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/output.h"

namespace baton::cli {
namespace {

struct MemberColumn {
  const char* heading;
  const char* field;
};

// A column is left out if no member has its field.
constexpr std::array<MemberColumn, 11> kMemberColumns{{{"MEMBER", "name"},
                                                       {"STATE", "state"},
                                                       {"LOCK", "lock"},
                                                       {"SEQUENCE", "sequence"},
                                                       {"LAST ENTRY", "last_index"},
                                                       {"VERDICT", "verdict"},
                                                       {"AMQP", "amqp"},
                                                       {"CORE", "core"},
                                                       {"ADMIN", "admin"},
                                                       {"MEMBER PORT", "member"},
                                                       {"MEMBER ID", "member_id"}}};

void add_report(Json& members, const Json& report) {
  const auto same = std::find_if(members.begin(), members.end(), [&](const Json& member) {
    const char* key = report.at("member_id").is_null() ? "name" : "member_id";
    return member.at(key) == report.at(key);
  });
  Json& member = same == members.end() ? members.emplace_back(report) : *same;
  for (const auto& [field, value] : report.items())
    if (!value.is_null() || !member.contains(field)) member[field] = value;
  if (report.at("answering") == true) return;
  // One that has only just joined has not answered yet, but the registry's row has its state.
  if (!report.at("state").is_null()) member["state"] = "missing, was " + shown(report.at("state"));
  if (member.at("state").is_null()) member["state"] = "missing";
}

}  // namespace

void print_members(const Json& registered, const Json& lock, const Json& reports) {
  Json members = registered;
  for (const Json& report : reports) add_report(members, report);
  if (members.empty()) return;
  for (Json& member : members)
    member["lock"] = !lock.is_null() && lock.at("member_id") == member.at("member_id") ? "held" : "-";

  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows(members.size());
  for (const MemberColumn& column : kMemberColumns) {
    if (std::none_of(members.begin(), members.end(),
                     [&](const Json& member) { return member.contains(column.field); }))
      continue;
    headings.emplace_back(column.heading);
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i].push_back(shown(members[i].value(column.field, Json())));
  }
  std::ranges::sort(rows);
  print_line();
  print_table(headings, rows);
}

void print_members(const Json& registered, const Json& lock) {
  print_members(registered, lock, Json::array());
}

std::string shown_checkpoint(const Json& checkpoint) {
  return fmt::format("copying the journal: {} of {}", format_bytes(checkpoint.at("done_bytes")),
                     format_bytes(checkpoint.at("total_bytes")));
}

std::string shown_lag(const Json& site) {
  const Json& entries = site.at("lag_entries");
  const Json& seconds = site.at("lag_seconds");
  if (entries.is_null()) return seconds.is_null() ? "unknown" : "up to " + shown_seconds(seconds);
  return fmt::format("{} entries{}{}", shown(entries), seconds.is_null() ? "" : ", " + shown_seconds(seconds),
                     site.at("connected") == true ? "" : " (no link between the sites)");
}

}  // namespace baton::cli
