#include "broker/admin/admin_port.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/base64.h"
#include "base/log.h"
#include "base/parse.h"
#include "broker/admin/console_files.h"

namespace baton::admin {
namespace {

net::HttpHeaders headers_for(std::string_view content_type) {
  return {{"content-type", std::string(content_type)},
          {"cache-control", "no-store"},
          {"x-content-type-options", "nosniff"},
          {"referrer-policy", "no-referrer"},
          {"content-security-policy",
           "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
           "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"}};
}

void respond_json(net::HttpExchange& exchange, Answer answer) {
  net::HttpResponse response{answer.status, headers_for("application/json"), std::move(answer.body) + "\n"};
  if (answer.status == 401) response.headers["www-authenticate"] = R"(Basic realm="Baton", charset="UTF-8")";
  exchange.respond(response);
}

void refuse_request(net::HttpExchange& exchange, Failure failure, const std::string& message) {
  respond_json(exchange, failure_answer(failure, message));
}

std::string_view path_of(const net::HttpRequest& request) {
  return std::string_view(request.target).substr(0, request.target.find('?'));
}

}  // namespace

AdminPort::AdminPort(Scheduler& loop, const config::Settings& settings, UserDirectory& users, Sources sources)
    : security_(settings.security),
      users_(users),
      sources_(std::move(sources)),
      guard_(settings),
      events_(loop, sources_.status_event),
      scrapes_(loop) {}

std::optional<bool> AdminPort::health(std::string_view path) const {
  if (path == "/health/alive") return true;
  if (path == "/health/serving") return sources_.status().serving;
  if (path == "/health/ready") return sources_.status().ready;
  return std::nullopt;
}

void AdminPort::handle(const std::shared_ptr<net::HttpExchange>& exchange) {
  const net::HttpRequest& request = exchange->request();
  // Health checks come first: load balancers and the kubelet do not log in, and may send any method and any
  // Host header, or none.
  if (const auto healthy = health(path_of(request)))
    return respond_json(*exchange,
                        {*healthy ? 200 : 503, to_text({{"ok", *healthy},
                                                        {"state", name_of(sources_.status().state)},
                                                        {"copies", sources_.status().copies}})});
  if (const std::string reason = guard_.reason_to_refuse(request); !reason.empty())
    return refuse_request(*exchange, Failure::kForbidden, reason);

  const auto authorization = request.headers.find("authorization");
  if (authorization != request.headers.end() && !security_.users_file.empty())
    return log_in(exchange, authorization->second);
  if (path_of(request) == "/metrics" ? security_.anonymous_metrics : security_.anonymous_admin)
    return serve(exchange, "");
  refuse_request(*exchange, Failure::kUnauthorized, "this member needs a user and a password");
}

void AdminPort::log_in(const Exchange& exchange, std::string_view authorization) {
  constexpr std::string_view kScheme = "basic ";
  const std::string credentials =
      lower_case(authorization).starts_with(kScheme)
          ? from_base64(trimmed(authorization.substr(kScheme.size()))).value_or("")
          : "";
  const auto colon = credentials.find(':');
  if (colon == std::string::npos)
    return refuse_request(*exchange, Failure::kUnauthorized, "only HTTP basic authentication is supported");

  const std::string user = credentials.substr(0, colon);
  LoginRequest request{user, credentials.substr(colon + 1), source_of(exchange->remote())};
  const auto waiting = logins_.emplace(logins_.end());
  *waiting =
      users_.log_in(LoginPort::kAdmin, std::move(request), [this, exchange, user, waiting](Login login) {
        on_login(exchange, user, login);
        logins_.erase(waiting);
      });
}

void AdminPort::on_login(const Exchange& exchange, const std::string& user, Login login) {
  if (login == Login::kAccepted) return serve(exchange, user);
  if (login == Login::kBusy)
    return refuse_request(*exchange, Failure::kUnavailable, "too many logins are waiting");
  // An unknown name is not logged: it may be a password that was typed in the wrong field.
  log::warning("refused the login of {} from {} on the admin port",
               users_.has(user) ? user : "an unknown user", exchange->remote().text());
  refuse_request(*exchange, Failure::kUnauthorized, "the user or the password is wrong");
}

void AdminPort::serve(const Exchange& exchange, const std::string& user) {
  const net::HttpRequest& request = exchange->request();
  const std::string_view path = path_of(request);
  const auto file = console_file(path);
  if (!file && path != "/metrics" && path != "/api/events")
    return sources_.api(
        {request.method, request.target, request.body, user,
         user.empty() ? config::Rights::all() : users_.rights_of(user), users_.roles().find(user) != nullptr},
        Reply([exchange](Answer answer) { respond_json(*exchange, std::move(answer)); }));

  if (request.method != "GET")
    return refuse_request(*exchange, Failure::kMethodNotAllowed, "this path takes GET");
  if (file) return exchange->respond({200, headers_for(file->content_type), std::string(file->content)});
  if (path == "/metrics") return serve_metrics(exchange);
  if (events_.full())
    return refuse_request(*exchange, Failure::kUnavailable, "too many event streams are open");
  events_.add(exchange, headers_for("text/event-stream"),
              [this, user] { return user.empty() || users_.has(user); });
}

void AdminPort::serve_metrics(const Exchange& exchange) {
  if (scrapes_.full()) return respond_json(*exchange, busy_answer());
  scrapes_.add([this, exchange] {
    scrapes_.repeat([exchange, metrics = sources_.metrics()]() mutable {
      if (metrics.write_next_part()) return true;
      exchange->respond({200, headers_for("text/plain; version=0.0.4; charset=utf-8"), metrics.text()});
      return false;
    });
  });
}

}  // namespace baton::admin
