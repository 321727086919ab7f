#include "broker/admin/rule_routes.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/parse.h"
#include "broker/admin/policy_json.h"

namespace baton::admin {
namespace {

using queues::Rules;

Json pattern_json(const std::string& pattern, const config::PolicyChange& policy) {
  return {{"pattern", pattern}, {"policy", policy_json(policy, true)}};
}

Json divert_json(const std::string& name, const queues::Divert& divert) {
  const char* kind = divert.kind == AddressKind::kQueue   ? "queue"
                     : divert.kind == AddressKind::kTopic ? "topic"
                                                          : "";
  return {{"name", name},
          {"from", divert.from},
          {"to", divert.to},
          {"selector", text_or_null(divert.selector)},
          {"exclusive", divert.exclusive},
          {"kind", text_or_null(kind)}};
}

void answer_in_force(Rules& rules, const Reply& reply, Json answer) {
  rules.when_in_force([reply, answer = std::move(answer)] { reply.ok(answer); });
}

void set_policy(Rules& rules, const Request& request, const Reply& reply) {
  const std::string pattern = request.required("pattern");
  const auto known = rules.policies().all().find(pattern);
  config::PolicyChange policy =
      known == rules.policies().all().end() ? config::PolicyChange{} : known->second;
  for (const config::PolicyField* field : unset_in(request)) field->unset(policy);
  apply_change(policy, policy_in(request));
  if (policy == config::PolicyChange{})
    throw UsageError("the policy would set nothing: name a field, or delete it");
  rules.set_policy(pattern, policy);
  answer_in_force(rules, reply, pattern_json(pattern, policy));
}

void set_divert(Rules& rules, const Request& request, const Reply& reply) {
  const std::string name = request.required("name");
  const std::string kind = lower_case(request.text("kind").value_or(""));
  if (!kind.empty() && kind != "queue" && kind != "topic")
    throw UsageError("kind is queue or topic, not \"{}\"", kind);
  const queues::Divert divert{request.required("from"), request.required("to"),
                              request.filled_text("selector").value_or(""),
                              request.boolean("exclusive").value_or(false),
                              kind.empty()      ? AddressKind::kAny
                              : kind == "queue" ? AddressKind::kQueue
                                                : AddressKind::kTopic};
  queues::check_divert(name, divert);
  queues::DivertsByName all = rules.diverts();
  if (const auto [known, added] = all.emplace(name, divert); !added && known->second != divert)
    throw Error("there is already another divert \"{}\": delete it first", name);
  queues::check_no_loop(all);
  rules.set_divert(name, divert);
  answer_in_force(rules, reply, divert_json(name, divert));
}

}  // namespace

void add_rule_routes(RouteTable& routes, const std::function<queues::Queues&()>& queues) {
  const auto add = [&](const std::string& method, const char* path, std::vector<std::string> fields,
                       void (*handle)(Rules&, const Request&, const Reply&)) {
    routes.add_refusing({method, path, Scope::kGroup, method == "GET" ? Need::kLogin : Need::kAdministerAll,
                         std::move(fields), [queues, handle](const Request& request, const Reply& reply) {
                           handle(queues().rules(), request, reply);
                         }});
  };
  add("GET", "/api/policies", {}, [](Rules& rules, const Request&, const Reply& reply) {
    reply.ok_map(rules.policies().all(), pattern_json);
  });
  add("PUT", "/api/policies/{pattern}", policy_field_names(true), set_policy);
  add("DELETE", "/api/policies/{pattern}", {}, [](Rules& rules, const Request& request, const Reply& reply) {
    rules.remove_policy(request.required("pattern"));
    answer_in_force(rules, reply, {{"pattern", request.required("pattern")}, {"deleted", true}});
  });
  add("GET", "/api/diverts", {},
      [](Rules& rules, const Request&, const Reply& reply) { reply.ok_map(rules.diverts(), divert_json); });
  add("PUT", "/api/diverts/{name}", {"from", "to", "selector", "exclusive", "kind"}, set_divert);
  add("DELETE", "/api/diverts/{name}", {}, [](Rules& rules, const Request& request, const Reply& reply) {
    rules.remove_divert(request.required("name"));
    answer_in_force(rules, reply, {{"name", request.required("name")}, {"deleted", true}});
  });
}

}  // namespace baton::admin
