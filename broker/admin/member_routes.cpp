#include "broker/admin/member_routes.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/log.h"
#include "base/parse.h"

namespace baton::admin {
namespace {

// A refusal is thrown, so an error here comes after the handover has begun.
void switch_over(Member& member, const config::Settings& settings, const Request& request,
                 const Reply& reply) {
  const auto to = std::make_shared<std::string>();
  *to = member.switchover(
      request.filled_text("to").value_or(""), [reply, to, from = settings.name](const std::string& error) {
        error.empty() ? reply.ok({{"from", from}, {"to", *to}}) : reply.fail(Failure::kFailed, error);
      });
}

void repair_record(Member& member, const Reply& reply) {
  member.repair_record(
      [reply, sequence = sequence_of(member.journal_state().marks.held)](const std::string& error) {
        error.empty() ? reply.ok({{"sequence", number(sequence)}}) : reply.fail(Failure::kFailed, error);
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
      {"POST",
       "/api/switchover",
       Scope::kGroup,
       Need::kAdministerAll,
       {"to"},
       [&](const Request& request, const Reply& reply) { switch_over(member, settings, request, reply); }});
  routes.add({"POST",
              "/api/quorum/repair",
              Scope::kGroup,
              Need::kAdministerAll,
              {},
              [&](const Request& /*request*/, const Reply& reply) { repair_record(member, reply); }});
  routes.add({"GET", "/api/log-level", Scope::kMember, Need::kLogin, {}, answer_log_level});
  routes.add({"PUT", "/api/log-level", Scope::kMember, Need::kAdministerAll, {"level"}, change_log_level});
}

}  // namespace baton::admin
