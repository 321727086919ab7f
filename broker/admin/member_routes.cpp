#include "broker/admin/member_routes.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/log.h"
#include "base/parse.h"
#include "broker/admin/group_json.h"

namespace baton::admin {
namespace {

void switch_over(Member& member, const config::Settings& settings, const Reply& reply) {
  const MemberStatus before = member.status();
  member.switchover([reply, before, from = settings.name](const std::string& error) {
    // If no backup could take over, no handover was attempted, so nothing has changed.
    if (!error.empty())
      return reply.fail(before.backup_can_take_over ? Failure::kFailed : Failure::kConflict, error);
    reply.ok({{"from", from}, {"to", before.partner.value_or(PartnerStatus{}).name}});
  });
}

void answer_log_level(const Request& /*request*/, const Reply& reply) {
  reply.ok({{"level", log::name_of(log::level())}});
}

void change_log_level(const Request& request, const Reply& reply) {
  const std::string name = request.required("level");
  const auto level = log::level_named(lower_case(name));
  if (!level)
    throw UsageError("the level is one of {}, not \"{}\"", fmt::join(log::level_names(), ", "), name);
  log::set_level(*level);
  answer_log_level(request, reply);
}

}  // namespace

void add_member_routes(RouteTable& routes, Member& member, const config::Settings& settings) {
  routes.add(
      {"GET",
       "/api/status",
       Scope::kMember,
       Need::kLogin,
       {},
       [&](const Request& /*request*/, const Reply& reply) { reply.ok(status_json(member, settings)); }});
  routes.add({"POST",
              "/api/switchover",
              Scope::kGroup,
              Need::kAdministerAll,
              {},
              [&](const Request& /*request*/, const Reply& reply) { switch_over(member, settings, reply); }});
  routes.add({"GET", "/api/log-level", Scope::kMember, Need::kLogin, {}, answer_log_level});
  routes.add({"PUT", "/api/log-level", Scope::kMember, Need::kAdministerAll, {"level"}, change_log_level});
}

}  // namespace baton::admin
