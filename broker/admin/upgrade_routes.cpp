#include "broker/admin/upgrade_routes.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "broker/admin/group_json.h"

namespace baton::admin {
namespace {

using WhenCommitted = std::function<void(Task)>;

Json roster_json(const std::vector<RosterEntry>& roster) {
  Json members = Json::array();
  for (const RosterEntry& entry : roster) {
    members.push_back({{"name", entry.name},
                       {"member_id", entry.member_id ? Json(entry.member_id->text()) : Json()},
                       {"highest_feature_level", number(entry.highest_level)}});
  }
  return members;
}

void show_upgrade(const Member& member, const Reply& reply) {
  const UpgradeStatus status = member.upgrade_status().value();
  reply.ok({{"feature_level", number(status.level)},
            {"upgrade", upgrade_json(status)},
            {"roster", roster_json(status.roster)}});
}

void finish_upgrade(Member& member, const WhenCommitted& when_committed, const Reply& reply) {
  const FeatureLevel before = member.upgrade_status().value().level;
  member.finish_upgrade();
  when_committed([reply, before] {
    reply.ok({{"feature_level", number(kHighestFeatureLevel)}, {"previous_feature_level", number(before)}});
  });
}

void forget_member(Member& member, const WhenCommitted& when_committed, const std::string& name,
                   const Reply& reply) {
  const std::vector<RosterEntry> roster = member.upgrade_status().value().roster;
  if (!roster.empty() &&
      std::ranges::none_of(roster, [&](const auto& entry) { return entry.is_named(name); })) {
    return reply.fail(Failure::kNotFound,
                      "the roster has no member '" + printable(name) + "'. `baton upgrade status` lists it");
  }
  member.forget(name);
  when_committed([reply, name] { reply.ok({{"forgotten", name}}); });
}

}  // namespace

void add_upgrade_routes(RouteTable& routes, Member& member, const WhenCommitted& when_committed) {
  routes.add({"GET",
              "/api/upgrade",
              Scope::kGroup,
              Need::kLogin,
              {},
              [&member](const Request& /*request*/, const Reply& reply) { show_upgrade(member, reply); }});
  routes.add({"POST",
              "/api/upgrade/finish",
              Scope::kGroup,
              Need::kAdministerAll,
              {},
              [&member, when_committed](const Request& /*request*/, const Reply& reply) {
                finish_upgrade(member, when_committed, reply);
              }});
  routes.add({"POST",
              "/api/members/{name}/forget",
              Scope::kGroup,
              Need::kAdministerAll,
              {},
              [&member, when_committed](const Request& request, const Reply& reply) {
                forget_member(member, when_committed, request.required("name"), reply);
              }});
}

}  // namespace baton::admin
