#include "broker/admin/gateway_routes.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/parse.h"
#include "broker/admin/gateway_json.h"
#include "broker/gateway/gateways.h"

namespace baton::admin {
namespace {

std::vector<std::string> changeable_fields() {
  return {"receiver", "receivers", "addresses",   "dispatcher_threads", "batch_size",
          "linger",   "timeout",   "repin_after", "max_backlog",        "relay"};
}

void read_changeable(const Request& request, gateway::SenderSettings& settings) {
  if (request.has("receiver") && request.has("receivers"))
    throw UsageError("give receiver or receivers, not both");
  if (request.has("receivers"))
    settings.receivers = gateway::parse_receivers("receivers", request.texts("receivers"));
  if (const auto receiver = request.text("receiver"))
    settings.receivers = gateway::parse_receivers("the receiver", {*receiver});
  if (auto addresses = request.texts("addresses"); !addresses.empty())
    settings.addresses = std::move(addresses);
  settings.dispatcher_threads = request.number("dispatcher_threads").value_or(settings.dispatcher_threads);
  settings.batch_size = request.number("batch_size").value_or(settings.batch_size);
  settings.linger = request.duration("linger").value_or(settings.linger);
  settings.timeout = request.duration("timeout").value_or(settings.timeout);
  settings.repin_after = request.duration("repin_after").value_or(settings.repin_after);
  settings.max_backlog_bytes = request.bytes("max_backlog").value_or(settings.max_backlog_bytes);
  settings.relay = request.boolean("relay").value_or(settings.relay);
}

gateway::SenderSettings read_new_settings(const Request& request) {
  gateway::SenderSettings settings{.name = request.required("name")};
  read_changeable(request, settings);
  settings.pinning = request.boolean("receivers_sharing_ip_and_port").value_or(settings.pinning);
  if (const auto order_by = request.text("order_by")) {
    const auto named = gateway::order_by_named(lower_case(trimmed(*order_by)));
    if (!named) throw UsageError("a gateway orders by group, producer or address, not by '{}'", *order_by);
    settings.order_by = *named;
  }
  return settings;
}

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

  auto new_fields = changeable_fields();
  new_fields.insert(new_fields.end(), {"name", "order_by", "receivers_sharing_ip_and_port", "paused"});
  routes.add({"POST", "/api/gateways", kGroup, Need::kAdministerAll, new_fields,
              [&gateways](const Request& request, const Reply& reply) {
                const gateway::SenderSettings settings = read_new_settings(request);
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
  add_named("PATCH", "", changeable_fields(),
            [&gateways](const Request& request, const gateway::GatewayStatus& status, const Reply& reply) {
              gateway::SenderSettings settings = status.record.settings;
              read_changeable(request, settings);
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
