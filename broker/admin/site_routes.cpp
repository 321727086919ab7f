#include "broker/admin/site_routes.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "broker/admin/site_json.h"

namespace baton::admin {
namespace {

void show_site(const Member& member, const Reply& reply) {
  const auto site = member.site_status();
  if (!site) throw Error("this member has no [ha.site], so there is no other site");
  reply.ok(site_json(*site));
}

void run_site_command(Member& member, const message::SiteRequest& request, const Reply& reply) {
  const auto before = member.site_status();
  member.site_command(request, [reply, before](const message::SiteReply& result) {
    if (!result.error.empty())
      return reply.fail(result.changed ? Failure::kOutcomeUnknown : Failure::kConflict, result.error);
    reply.ok({{"site", before->name}, {"note", text_or_null(result.note)}, {"lossless", result.lossless}});
  });
}

}  // namespace

void add_site_routes(RouteTable& routes, Member& member) {
  using Kind = message::SiteRequest::Kind;
  routes.add({"GET",
              "/api/site",
              Scope::kMember,
              Need::kLogin,
              {},
              [&member](const Request& /*request*/, const Reply& reply) { show_site(member, reply); }});
  const auto add = [&](const char* method, const char* path, Kind kind,
                       std::vector<std::string> fields = {}) {
    routes.add({method, path, Scope::kMember, Need::kAdministerAll, std::move(fields),
                [&member, kind](const Request& request, const Reply& reply) {
                  run_site_command(
                      member, {.kind = kind, .lossless = request.boolean("lossless").value_or(false)}, reply);
                }});
  };
  add("POST", "/api/site/switchover", Kind::kSwitchover);
  add("GET", "/api/site/promote", Kind::kPreview);
  add("POST", "/api/site/promote", Kind::kPromote, {"lossless"});
  add("POST", "/api/site/follow", Kind::kFollow);
}

}  // namespace baton::admin
