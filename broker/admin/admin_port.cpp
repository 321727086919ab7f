#include "broker/admin/admin_port.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "broker/admin/audit_log.h"
#include "broker/admin/console_files.h"
#include "broker/admin/http_answers.h"

namespace baton::admin {
namespace {

constexpr std::string_view kSessionPath = "/api/session";

std::string_view path_of(const net::HttpRequest& request) {
  return std::string_view(request.target).substr(0, request.target.find('?'));
}

}  // namespace

AdminPort::AdminPort(Scheduler& loop, const config::Settings& settings, UserDirectory& users, Sources sources)
    : loop_(loop),
      settings_(settings),
      users_(users),
      sources_(std::move(sources)),
      guard_(settings),
      logins_(users),
      events_(loop, sources_.status_event),
      scrapes_(loop),
      downloads_(loop) {}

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
    return turn_away(*exchange, Failure::kForbidden, reason);

  // The console's files hold no data, and its login page is among them.
  const std::string_view path = path_of(request);
  if (const auto file = console_file(path)) {
    if (request.method != "GET")
      return turn_away(*exchange, Failure::kMethodNotAllowed, "this path takes GET");
    return exchange->respond({200, headers_for(file->content_type), std::string(file->content)});
  }
  if (path == kSessionPath && request.method == "POST") return logins_.start_session(exchange);

  const config::SecuritySettings& security = settings_.security;
  logins_.identify(*exchange, path == "/metrics" ? security.anonymous_metrics : security.anonymous_admin,
                   {[this, exchange](const AdminLogins::Caller& caller) { serve(exchange, caller); },
                    [this, exchange](Failure failure, const std::string& message) {
                      turn_away(*exchange, failure, message);
                    }});
}

// Anyone can send these requests, so the log gets a limited number of lines for them, and no values.
void AdminPort::turn_away(net::HttpExchange& exchange, Failure failure, const std::string& message) {
  const net::HttpRequest& request = exchange.request();
  const Answer answer = failure_answer(failure, message);
  if (request.method != "GET")
    turned_away_.warn(loop_.now(),
                      turned_away_line(exchange.remote().host, request.method, request.target, answer));
  respond_json(exchange, answer);
}

void AdminPort::serve(const Exchange& exchange, const AdminLogins::Caller& caller) {
  const net::HttpRequest& request = exchange->request();
  const std::string_view path = path_of(request);
  if (path == kSessionPath) return logins_.serve_session(*exchange, caller);
  if (path != "/metrics" && path != "/api/events") return serve_api(exchange, caller.user);

  if (request.method != "GET") return turn_away(*exchange, Failure::kMethodNotAllowed, "this path takes GET");
  if (path == "/metrics") return serve_metrics(exchange);
  if (events_.full()) return turn_away(*exchange, Failure::kUnavailable, "too many event streams are open");
  events_.add(exchange, headers_for("text/event-stream"),
              [this, caller] { return logins_.still_valid(caller); });
}

void AdminPort::serve_api(const Exchange& exchange, const std::string& user) {
  const net::HttpRequest& request = exchange->request();
  Call call{.method = request.method,
            .target = request.target,
            .body = request.body,
            .user = user,
            .rights = user.empty() ? config::Rights::all() : users_.rights_of(user),
            .has_roles = users_.roles().find(user) != nullptr,
            .remote = exchange->remote().text(),
            .asked_member = settings_.name};
  const auto answer = [exchange](Answer given) { respond_json(*exchange, std::move(given)); };
  const auto send_download =
      lifetime_.guard([this, exchange](std::unique_ptr<Download> download, const Reply& outcome) {
        downloads_.send(exchange, std::move(download), outcome);
      });
  const Reply reply = audited(call, Reply(answer, send_download));
  sources_.api(std::move(call), reply);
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
