#include "cli/members_table.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/output.h"

namespace baton::cli {

void print_members(const Json& members, const Json& lock) {
  if (members.empty()) return;
  std::vector<std::vector<std::string>> rows;
  for (const Json& member : members) {
    const bool holds = !lock.is_null() && lock.at("member_id") == member.at("member_id");
    rows.push_back({member.at("name"), holds ? "held" : "-", shown(member.at("amqp")),
                    shown(member.at("admin")), shown(member.at("member")), member.at("member_id")});
  }
  std::ranges::sort(rows);
  print_line();
  print_table({"MEMBER", "LOCK", "AMQP", "ADMIN", "MEMBER PORT", "MEMBER ID"}, rows);
}

}  // namespace baton::cli
