#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/repeat_filter.h"
#include "broker/access/user_directory.h"
#include "broker/admin/admin_logins.h"
#include "broker/admin/browser_guard.h"
#include "broker/admin/download_sender.h"
#include "broker/admin/event_streams.h"
#include "broker/admin/metrics_text.h"
#include "broker/admin/route_table.h"
#include "broker/admin/throttle.h"
#include "config/settings.h"
#include "member/member_status.h"
#include "net/http.h"

namespace baton::admin {

// Answers HTTP on the admin port. Anyone gets the health checks. The console's files come after the
// BrowserGuard. The metrics, the event stream and the API also come after the login.
class AdminPort {
 public:
  struct Sources {
    std::function<MemberStatus()> status;
    std::function<std::string()> status_event;  // The JSON that the event stream sends.
    std::function<MetricsText()> metrics;
    std::function<void(Call, Reply)> api;
  };

  AdminPort(Scheduler& loop, const config::Settings& settings, UserDirectory& users, Sources sources);

  void handle(const std::shared_ptr<net::HttpExchange>& exchange);
  // To be called when the member's status has changed.
  void on_change() { events_.publish(); }

 private:
  using Exchange = std::shared_ptr<net::HttpExchange>;

  [[nodiscard]] std::optional<bool> health(std::string_view path) const;
  void turn_away(net::HttpExchange& exchange, Failure failure, const std::string& message);
  void serve(const Exchange& exchange, const AdminLogins::Caller& caller);
  void serve_api(const Exchange& exchange, const std::string& user);
  void serve_metrics(const Exchange& exchange);

  Scheduler& loop_;
  const config::Settings& settings_;
  UserDirectory& users_;
  const Sources sources_;
  const BrowserGuard guard_;
  AdminLogins logins_;
  EventStreams events_;
  Throttle scrapes_;
  DownloadSender downloads_;
  RepeatFilter turned_away_;
  Lifetime lifetime_;
};

}  // namespace baton::admin
