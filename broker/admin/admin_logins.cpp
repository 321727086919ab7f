#include "broker/admin/admin_logins.h"

#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/base64.h"
#include "base/error.h"
#include "base/log.h"
#include "base/parse.h"
#include "broker/admin/http_answers.h"
#include "broker/admin/route_table.h"

namespace baton::admin {
namespace {

// What follows `scheme` in an Authorization header, if the header is of that scheme.
std::optional<std::string_view> after_scheme(std::string_view authorization, std::string_view scheme) {
  if (lower_case(authorization.substr(0, scheme.size())) != scheme) return std::nullopt;
  return trimmed(authorization.substr(scheme.size()));
}

// The query is not read, since proxies and browsers keep a record of it.
LoginRequest login_in_body(const net::HttpExchange& exchange) {
  const NamedValues fields(fields_of_body(exchange.request().body));
  if (!fields.has("user") || !fields.has("password"))
    throw UsageError("the body must be a JSON object with user and password");
  return {fields.required("user"), fields.required("password"), source_of(exchange.remote())};
}

}  // namespace

void AdminLogins::identify(const net::HttpExchange& exchange, bool allow_anonymous, Then then) {
  const net::HttpHeaders& headers = exchange.request().headers;
  const auto authorization = headers.find("authorization");
  if (authorization == headers.end() || !users_.has_file()) {
    if (allow_anonymous) return then.accepted({});
    return then.refused(Failure::kUnauthorized, "this member needs a user and a password");
  }
  if (const auto token = after_scheme(authorization->second, "bearer ")) {
    if (const auto user = users_.user_of_token(*token)) return then.accepted({*user, std::string(*token)});
    return then.refused(Failure::kUnauthorized,
                        "the token has ended, or is not from this member; log in again");
  }
  const std::string credentials =
      from_base64(after_scheme(authorization->second, "basic ").value_or("")).value_or("");
  const auto colon = credentials.find(':');
  if (colon == std::string::npos)
    return then.refused(Failure::kUnauthorized,
                        "only HTTP basic authentication and tokens from /api/session are supported");
  check_password({credentials.substr(0, colon), credentials.substr(colon + 1), source_of(exchange.remote())},
                 exchange.remote(), std::move(then));
}

void AdminLogins::check_password(LoginRequest request, const Address& remote, Then then) {
  const auto check = checks_.emplace(checks_.end());
  auto on_verdict = [this, check, remote, user = request.user, next = std::move(then)](Login login) {
    if (login == Login::kAccepted) {
      next.accepted({user});
    } else if (login == Login::kBusy) {
      next.refused(Failure::kUnavailable, "too many logins are waiting");
    } else {
      // An unknown name is not logged: it may be a password that was typed in the wrong field.
      log::warning("refused the login of {} from {} on the admin port",
                   users_.has(user) ? user : "an unknown user", remote.text());
      next.refused(Failure::kUnauthorized, "the user or the password is wrong");
    }
    checks_.erase(check);
  };
  *check = users_.log_in(LoginPort::kAdmin, std::move(request), std::move(on_verdict));
}

bool AdminLogins::still_valid(const Caller& caller) const {
  if (!caller.token.empty()) return users_.user_of_token(caller.token).has_value();
  return caller.user.empty() || users_.has(caller.user);
}

Json AdminLogins::session_json(const std::string& user) const {
  return {{"user", text_or_null(user)},
          {"logins", users_.has_file()},
          {"administers",
           ListenerAccess(users_, /*anonymous=*/true).allows(user, config::Right::kAdminister, "#")}};
}

void AdminLogins::start_session(const std::shared_ptr<net::HttpExchange>& exchange) {
  const auto refuse = [exchange](Failure failure, const std::string& message) {
    respond_json(*exchange, failure_answer(failure, message));
  };
  LoginRequest request;
  try {
    request = login_in_body(*exchange);
  } catch (const UsageError& error) {
    return refuse(Failure::kBadRequest, error.what());
  }
  if (!users_.has_file())
    return refuse(Failure::kConflict, "this member has no users file, and needs no login");
  const auto give_token = [this, exchange, request](const Caller& caller) {
    log::info("accepted the login of {} from {} on the admin port", caller.user, exchange->remote().text());
    Json session = session_json(caller.user);
    session["token"] = users_.issue_token(request);
    respond_json(*exchange, {200, to_text(session)});
  };
  check_password(request, exchange->remote(), {give_token, refuse});
}

void AdminLogins::serve_session(net::HttpExchange& exchange, const Caller& caller) {
  const std::string& method = exchange.request().method;
  if (method == "GET") return respond_json(exchange, {200, to_text(session_json(caller.user))});
  if (method != "DELETE")
    return respond_json(exchange,
                        failure_answer(Failure::kMethodNotAllowed, "this path takes GET or POST or DELETE"));
  const bool has_token = !caller.token.empty();
  if (has_token) {
    users_.end_token(caller.token);
    log::info("logout of {} from {} on the admin port", caller.user, exchange.remote().text());
  }
  respond_json(exchange, {200, to_text({{"ended", has_token}})});
}

}  // namespace baton::admin
