#include "broker/admin/gateway_routes.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/parse.h"
#include "broker/admin/gateway_json.h"
#include "broker/gateway/gateways.h"
#include "broker/gateway/sender_fields.h"

namespace baton::admin {
namespace {

void answer_unknown_gateway(const gateway::Gateways& gateways, const std::string& name, const Reply& reply) {
  std::vector<std::string> names;
  for (const gateway::GatewayStatus& each : gateways.list()) names.push_back(each.record.settings.name);
  reply.fail(Failure::kNotFound,
             fmt::format("there is no gateway named {}{}", name, did_you_mean(name, names)));
}

Task answer_with_status(const gateway::Gateways& gateways, std::string name, const Reply& reply) {
  return [&gateways, name = std::move(name), reply] {
    const auto status = gateways.find(name);  // It may have been deleted meanwhile.
    reply.ok(status ? gateway_json(*status) : Json{{"name", name}});
  };
}

}  // namespace

void add_gateway_routes(RouteTable& routes, gateway::Gateways& gateways) {
  constexpr auto kGroup = Scope::kGroup;
  routes.add(
      {"GET", "/api/gateways", kGroup, Need::kLogin, {}, [&gateways](const Request&, const Reply& reply) {
         Json all = Json::array();
         for (const gateway::GatewayStatus& each : gateways.list()) all.push_back(gateway_json(each));
         reply.ok(all);
       }});
  routes.add(
      {"GET",
       "/api/gateway-receiver",
       kGroup,
       Need::kLogin,
       {},
       [&gateways](const Request&, const Reply& reply) { reply.ok(receiver_json(gateways.receiver())); }});

  auto new_fields = gateway::changeable_fields();
  new_fields.insert(new_fields.end(), {"name", "order_by", "receivers_sharing_ip_and_port", "paused"});
  routes.add({"POST", "/api/gateways", kGroup, Need::kAdministerAll, new_fields,
              [&gateways](const Request& request, const Reply& reply) {
                const gateway::SenderSettings settings = gateway::read_new_settings(request);
                gateways.create(settings, request.boolean("paused").value_or(false),
                                answer_with_status(gateways, settings.name, reply));
              }});

  using Act = std::function<void(const Request&, const gateway::GatewayStatus&, const Reply&)>;
  const auto add_named = [&](const std::string& method, const std::string& suffix,
                             std::vector<std::string> fields, Act act) {
    routes.add({method, "/api/gateways/{name}" + suffix, kGroup,
                method == "GET" ? Need::kLogin : Need::kAdministerAll, std::move(fields),
                [&gateways, act = std::move(act)](const Request& request, const Reply& reply) {
                  const std::string name = request.required("name");
                  const auto status = gateways.find(name);
                  status ? act(request, *status, reply) : answer_unknown_gateway(gateways, name, reply);
                }});
  };
  add_named("GET", "", {}, [](const Request&, const gateway::GatewayStatus& status, const Reply& reply) {
    reply.ok(gateway_json(status));
  });
  add_named("PATCH", "", gateway::changeable_fields(),
            [&gateways](const Request& request, const gateway::GatewayStatus& status, const Reply& reply) {
              gateway::SenderSettings settings = status.record.settings;
              gateway::read_changeable(request, settings);
              gateways.change(settings, answer_with_status(gateways, settings.name, reply));
            });
  add_named("DELETE", "", {},
            [&gateways](const Request&, const gateway::GatewayStatus& status, const Reply& reply) {
              const std::string& name = status.record.settings.name;
              gateways.remove(name, [reply, answer = Json{{"name", name}, {"dropped", status.backlog}}] {
                reply.ok(answer);
              });
            });
  for (const bool paused : {true, false}) {
    add_named("POST", paused ? "/pause" : "/resume", {},
              [&gateways, paused](const Request&, const gateway::GatewayStatus& status, const Reply& reply) {
                const std::string& name = status.record.settings.name;
                gateways.set_paused(name, paused, answer_with_status(gateways, name, reply));
              });
  }
  add_named("POST", "/repin", {},
            [&gateways](const Request&, const gateway::GatewayStatus& status, const Reply& reply) {
              const std::string& name = status.record.settings.name;
              gateways.repin(name, answer_with_status(gateways, name, reply));
            });
}

}  // namespace baton::admin
