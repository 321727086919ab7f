#include "broker/server/api.h"

#include <nlohmann/json.hpp>

#include "broker/admin/account_routes.h"
#include "broker/admin/connection_routes.h"
#include "broker/admin/definition_routes.h"
#include "broker/admin/gateway_routes.h"
#include "broker/admin/group_json.h"
#include "broker/admin/journal_routes.h"
#include "broker/admin/member_routes.h"
#include "broker/admin/message_routes.h"
#include "broker/admin/metrics.h"
#include "broker/admin/queue_routes.h"
#include "broker/admin/rule_routes.h"
#include "broker/admin/site_routes.h"
#include "broker/admin/transaction_routes.h"
#include "broker/admin/upgrade_routes.h"
#include "broker/server/security_metrics.h"

namespace baton {

Api::Api(const Parts& parts)
    : parts_(parts),
      watch_(parts.loop, parts.settings, parts.member, parts.service, parts.certificates),
      call_runner_(parts.loop, routes_, *this),
      port_(parts.loop, parts.settings, parts.users,
            {[this] { return parts_.member.status(); },
             [this] { return to_text(admin::status_event_json(parts_.member, parts_.settings)); },
             [this] { return metrics(); },
             [this](const admin::Call& call, const admin::Reply& reply) {
               call_runner_.dispatch(call, reply);
             }}) {
  add_status_routes();
  add_routes();
  routes_.roles_allow = [this](const std::string& user, config::Right right, std::string_view address) {
    return parts_.users.roles().allow(user, right, address);
  };
  call_runner_.report_with([this] { return watch_.own_report().encode(); });
}

void Api::add_status_routes() {
  using admin::Reply;
  using admin::Request;
  routes_.add({"GET",
               "/api/status",
               admin::Scope::kMember,
               admin::Need::kLogin,
               {},
               [this](const Request&, const Reply& reply) {
                 Json status = admin::status_json(parts_.member, parts_.settings);
                 watch_.add_to_status(status);
                 reply.ok(status);
               }});
  routes_.add(
      {"GET",
       "/api/problems",
       admin::Scope::kMember,
       admin::Need::kLogin,
       {},
       [this](const Request&, const Reply& reply) { reply.ok(admin::problems_json(watch_.problems())); }});
}

void Api::add_routes() {
  Member& member = parts_.member;
  LiveService& service = parts_.service;
  const auto queues = [&service]() -> queues::Queues& { return service.queues(); };
  admin::add_member_routes(routes_, member, parts_.settings);
  admin::add_upgrade_routes(routes_, member,
                            [queues](Task task) { queues().when_committed(std::move(task)); });
  admin::add_site_routes(routes_, member);
  admin::add_journal_routes(routes_, member, parts_.settings);
  admin::add_queue_routes(routes_,
                          [&service]() -> const admin::QueueWatch& { return service.queue_watch(); });
  admin::add_message_routes(routes_, parts_.loop, queues);
  admin::add_connection_routes(routes_, [&service]() -> session::Clients& { return service.clients(); });
  admin::add_transaction_routes(routes_, member, queues);
  admin::add_rule_routes(routes_, queues);
  admin::add_account_routes(routes_, parts_.accounts, parts_.users);
  admin::add_definition_routes(routes_, [&service]() -> definitions::Applier& { return service.applier(); });
  admin::add_gateway_routes(routes_, service.gateways());
}

void Api::join_group(net::Dialer& dialer) {
  call_runner_.start_forwarding(dialer, parts_.settings.ha.value());
  watch_.start_asking(dialer, *this);
}

std::optional<std::vector<Registration>> Api::registry() const {
  const auto& view = parts_.member.quorum_view();
  return view ? std::optional{view->members} : std::nullopt;
}

admin::MetricsText Api::metrics() const {
  admin::MetricsText out;
  admin::write_member_metrics(out, parts_.member, parts_.settings, parts_.link_counters);
  admin::write_problem_metrics(out, watch_.problems());
  write_login_metrics(out, parts_.users.statistics());
  write_tls_metrics(out, parts_.certificates.status(), wall_now());
  parts_.service.write_metrics(out);
  out.gauge("loop_longest_stall_seconds", "The longest wait for the event loop in the last minute or two.")
      .sample(std::chrono::duration<double>(stalls_.longest()).count());
  out.append(admin::process_metrics(started_));
  return out;
}

}  // namespace baton
