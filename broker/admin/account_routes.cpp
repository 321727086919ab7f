#include "broker/admin/account_routes.h"

#include <nlohmann/json.hpp>
#include <utility>

namespace baton::admin {
namespace {

using definitions::StoredAccounts;

Json account_json(const std::string& name, const config::Account& account) {
  const std::string& hash = account.password_hash;
  const char* password = hash.empty() ? "" : config::is_artemis_hash(hash) ? "artemis" : "argon2id";
  return {{"name", name},
          {"roles", account.roles},
          {"password", text_or_null(password)},
          {"certificate", text_or_null(account.certificate)}};
}

Json grants_json(const std::string& pattern, const config::Grants& grants) {
  Json json{{"pattern", pattern}};
  for (std::size_t i = 0; i < grants.size(); ++i) json[std::string(config::kRightNames.at(i))] = grants.at(i);
  return json;
}

void answer_in_force(StoredAccounts& accounts, const Reply& reply, Json answer) {
  accounts.when_in_force([reply, answer = std::move(answer)] { reply.ok(answer); });
}

void set_user(StoredAccounts& accounts, const UserDirectory& directory, const Request& request,
              const Reply& reply) {
  const std::string name = request.required("name");
  const auto& users = accounts.current().users;
  config::Account account = users.contains(name) ? users.at(name) : config::Account{};
  if (request.has("password_hash")) account.imported_as.clear();
  account.password_hash = request.text("password_hash").value_or(account.password_hash);
  account.certificate = request.text("certificate").value_or(account.certificate);
  if (request.has("roles")) account.roles = request.texts("roles");
  if (const std::string other = directory.roles().user_of_certificate(account.certificate);
      !other.empty() && other != name)
    throw Error("the user {} already has that certificate", other);
  accounts.set_user(name, account);
  Json answer = account_json(name, account);
  answer["enforced"] = directory.has_file();
  answer_in_force(accounts, reply, std::move(answer));
}

void set_rights(StoredAccounts& accounts, const Request& request, const Reply& reply) {
  const std::string pattern = request.required("pattern");
  const auto& rights = accounts.current().rights;
  config::Grants grants = rights.contains(pattern) ? rights.at(pattern) : config::Grants{};
  for (std::size_t i = 0; i < grants.size(); ++i)
    if (request.has(config::kRightNames.at(i))) grants.at(i) = request.texts(config::kRightNames.at(i));
  accounts.set_rights(pattern, grants);
  answer_in_force(accounts, reply, grants_json(pattern, grants));
}

}  // namespace

void add_account_routes(RouteTable& routes, StoredAccounts& accounts, const UserDirectory& directory) {
  const auto add = [&](const char* method, const char* path, std::vector<std::string> fields,
                       decltype(Route::handle) handle) {
    routes.add_refusing(
        {method, path, Scope::kGroup, Need::kAdministerAll, std::move(fields), std::move(handle)});
  };
  add("GET", "/api/users", {}, [&accounts](const Request&, const Reply& reply) {
    reply.ok_map(accounts.current().users, account_json);
  });
  add("PUT", "/api/users/{name}", {"password_hash", "certificate", "roles"},
      [&accounts, &directory](const Request& request, const Reply& reply) {
        set_user(accounts, directory, request, reply);
      });
  add("DELETE", "/api/users/{name}", {}, [&accounts](const Request& request, const Reply& reply) {
    accounts.remove_user(request.required("name"));
    answer_in_force(accounts, reply, {{"name", request.required("name")}, {"deleted", true}});
  });
  add("GET", "/api/rights", {}, [&accounts](const Request&, const Reply& reply) {
    reply.ok_map(accounts.current().rights, grants_json);
  });
  add("PUT", "/api/rights/{pattern}", {config::kRightNames.begin(), config::kRightNames.end()},
      [&accounts](const Request& request, const Reply& reply) { set_rights(accounts, request, reply); });
  add("DELETE", "/api/rights/{pattern}", {}, [&accounts](const Request& request, const Reply& reply) {
    accounts.remove_rights(request.required("pattern"));
    answer_in_force(accounts, reply, {{"pattern", request.required("pattern")}, {"deleted", true}});
  });
}

}  // namespace baton::admin
