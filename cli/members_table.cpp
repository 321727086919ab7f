#include "cli/members_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/output.h"

namespace baton::cli {

void print_members(const Json& members, const Json& lock) {
  if (members.empty()) return;
  const bool with_states = members.front().contains("state");
  std::vector<std::vector<std::string>> rows;
  for (const Json& member : members) {
    const bool holds = !lock.is_null() && lock.at("member_id") == member.at("member_id");
    rows.push_back({member.at("name"), holds ? "held" : "-", shown(member.at("amqp")),
                    shown(member.at("admin")), shown(member.at("member")), member.at("member_id")});
    if (with_states) rows.back().insert(rows.back().begin() + 1, shown(member.value("state", Json())));
  }
  std::ranges::sort(rows);
  print_line();
  std::vector<std::string> headings{"MEMBER", "LOCK", "AMQP", "ADMIN", "MEMBER PORT", "MEMBER ID"};
  if (with_states) headings.insert(headings.begin() + 1, "STATE");
  print_table(headings, rows);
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
