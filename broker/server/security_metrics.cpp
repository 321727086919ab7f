#include "broker/server/security_metrics.h"

#include "base/time.h"

namespace baton {

void write_login_metrics(admin::MetricsText& out, const LoginStatistics& logins) {
  out.gauge("logins_waiting", "Logins that wait for their password to be checked.").sample(logins.waiting);
  out.counter("password_checks_total", "Passwords hashed. One that was right is not hashed again.")
      .sample(logins.right_passwords, {{"result", "right"}})
      .sample(logins.wrong_passwords, {{"result", "wrong"}});
  out.counter("logins_turned_away_total", "Logins left without a verdict because too many were waiting.")
      .sample(logins.turned_away);
}

void write_tls_metrics(admin::MetricsText& out, const std::vector<PortTlsStatus>& ports, WallTime now) {
  if (ports.empty()) return;
  out.gauge("tls_expiry_seconds", "Time until a certificate that the port depends on expires.");
  for (const PortTlsStatus& each : ports)
    if (each.expires) out.sample(in_seconds(*each.expires - now), {{"port", each.port}});
  out.gauge("tls_reload_refused", "Whether the latest reload left the port's old TLS files in use.");
  for (const PortTlsStatus& each : ports) out.sample(each.reload_refused, {{"port", each.port}});
  out.counter("tls_failed_handshakes_total", "Incoming TLS handshakes that failed.");
  for (const PortTlsStatus& each : ports) out.sample(each.failed_handshakes, {{"port", each.port}});
}

}  // namespace baton
