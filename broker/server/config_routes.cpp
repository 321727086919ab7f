#include "broker/server/config_routes.h"

#include <nlohmann/json.hpp>

namespace baton {

void add_config_routes(admin::RouteTable& routes, const config::Settings& settings, Reloader& reloader,
                       SecretCheck& secret_check) {
  const auto reload = [&](const admin::Request& /*request*/, const admin::Reply& reply) {
    if (reloader.full()) return reply.send(admin::busy_answer());
    reloader.reload([reply, &settings](const ReloadOutcome& outcome) {
      if (!outcome.error.empty())
        return reply.fail(admin::Failure::kConflict, "no setting has changed: " + outcome.error);
      reply.ok({{"name", settings.name},
                {"applied", outcome.applied},
                {"needs_restart", outcome.needs_restart},
                {"refused", outcome.refused},
                {"warnings", settings.warnings}});
    });
  };
  const auto compare = [&](const admin::Request& /*request*/, const admin::Reply& reply) {
    if (secret_check.full()) return reply.send(admin::busy_answer());
    secret_check.ask_all(
        [reply](const std::vector<MemberSecrets>& members) { reply.ok(secret_report(members)); });
  };
  routes.add({"POST", "/api/config/reload", admin::Scope::kMember, admin::Need::kAdministerAll, {}, reload});
  routes.add({"GET", "/api/config/secrets", admin::Scope::kMember, admin::Need::kAdministerAll, {}, compare});
}

}  // namespace baton
