#include "broker/admin/route_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/parse.h"
#include "broker/admin/audit_log.h"
#include "broker/message/refused.h"
#include "net/http.h"

namespace baton::admin {
namespace {

using Fields = NamedValues::Values;

constexpr int kMaxBodyParts = 2048;

// The values of the route's {parts}, or nothing if `path` does not match the route.
std::optional<Fields> match_path(const Route& route, const std::vector<std::string>& path) {
  const auto parts = split(std::string_view(route.path).substr(1), '/');
  if (parts.size() != path.size()) return std::nullopt;
  Fields fields;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].starts_with('{') && !path[i].empty()) {
      fields[parts[i].substr(1, parts[i].size() - 2)] = {path[i]};
    } else if (parts[i] != path[i]) {
      return std::nullopt;
    }
  }
  return fields;
}

void add_field(const Route& route, Fields& fields, const std::string& name, std::vector<std::string> values) {
  if (route.fields.empty()) throw UsageError("unknown field \"{}\": this request takes none", name);
  if (std::ranges::find(route.fields, name) == route.fields.end())
    throw UsageError(R"(unknown field "{}": this request takes {}{})", name, fmt::join(route.fields, ", "),
                     did_you_mean(name, route.fields));
  if (!fields.emplace(name, std::move(values)).second) throw UsageError("{} is given twice", name);
}

void run_route(const Route& route, Fields fields, const net::HttpTarget& target, const Call& call,
               const Request::Allows& allows, const Reply& reply) {
  if (route.need == Need::kAdministerAll && !allows(config::Right::kAdminister, "#"))
    return reply.fail(Failure::kForbidden,
                      fmt::format(R"(this needs the right to administer "#", which {} lacks)", call.user));
  for (const auto& [name, value] : target.query) add_field(route, fields, name, {value});
  for (auto& [name, values] : fields_of_body(call.body)) add_field(route, fields, name, std::move(values));
  route.handle(Request(std::move(fields), allows), reply);
}

Failure failure_for(Refused::Why why) {
  if (why == Refused::Why::kNotFound) return Failure::kNotFound;
  if (why == Refused::Why::kForbidden) return Failure::kForbidden;
  return why == Refused::Why::kInvalid || why == Refused::Why::kUnsupported ? Failure::kBadRequest
                                                                            : Failure::kConflict;
}

}  // namespace

Fields fields_of_body(const std::string& text) {
  if (trimmed(text).empty()) return {};
  // The body's size is limited because it is parsed on the event loop, in time quadratic in the number of
  // fields.
  const auto small = [parts = 0](int depth, Json::parse_event_t /*event*/, Json& /*value*/) mutable {
    if (depth > 2) throw UsageError("a field holds a text, a number, true, false or a list of those");
    if (++parts > kMaxBodyParts)
      throw UsageError("the body has more than {} names and values", kMaxBodyParts);
    return true;
  };
  const Json body = Json::parse(text, small, /*allow_exceptions=*/false);
  if (body.is_null()) return {};
  if (body.is_discarded()) throw UsageError("the body is not valid JSON");
  if (!body.is_object()) throw UsageError("the body is not a JSON object");
  Fields fields;
  for (const auto& [name, value] : body.items()) {
    if (value.is_null()) continue;
    auto& values = fields[name];
    if (value.is_object()) throw UsageError("{} cannot be an object", name);
    // A single value iterates as a list of one.
    for (const Json& item : value)
      values.push_back(item.is_string() ? item.get<std::string>() : to_text(item));
  }
  return fields;
}

void RouteTable::add(Route route) { routes_.push_back(std::move(route)); }

void RouteTable::add_refusing(Route route) {
  route.handle = [handle = std::move(route.handle)](const Request& request, const Reply& reply) {
    try {
      handle(request, reply);
    } catch (const Refused& refused) {
      reply.fail(failure_for(refused.why()), refused.what());
    }
  };
  add(std::move(route));
}

std::optional<Scope> RouteTable::scope_of(const Call& call) const {
  const auto target = net::HttpTarget::parse(call.target);
  for (const Route& route : routes_)
    if (target && route.method == call.method && match_path(route, target->path)) return route.scope;
  return std::nullopt;
}

void RouteTable::execute(const Call& call, const Reply& reply) const {
  run(call, call.forwarded ? audited(call, reply) : reply);
}

void RouteTable::run(const Call& call, const Reply& reply) const {
  const auto target = net::HttpTarget::parse(call.target);
  if (!target) return reply.fail(Failure::kBadRequest, "the path or the query has a broken % escape");
  const auto allows = [this, user = call.user, rights = call.rights, has_roles = call.has_roles](
                          config::Right right, std::string_view address) {
    return rights.allows(right, address) || (has_roles && roles_allow && roles_allow(user, right, address));
  };
  std::vector<std::string> other_methods;
  for (const Route& route : routes_) {
    auto fields = match_path(route, target->path);
    if (!fields) continue;
    if (route.method != call.method) {
      other_methods.push_back(route.method);
      continue;
    }
    try {
      run_route(route, std::move(*fields), *target, call, allows, reply);
    } catch (const UsageError& error) {
      reply.fail(Failure::kBadRequest, error.what());
    } catch (const Error& error) {
      reply.fail(Failure::kConflict, error.what());
    } catch (const std::exception& error) {
      reply.fail(Failure::kFailed, error.what());
    }
    return;
  }
  if (other_methods.empty()) return reply.fail(Failure::kNotFound, "there is no such path in the API");
  reply.fail(Failure::kMethodNotAllowed, fmt::format("this path takes {}", fmt::join(other_methods, " or ")));
}

}  // namespace baton::admin
