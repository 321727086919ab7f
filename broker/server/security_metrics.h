#pragma once

#include <vector>

#include "broker/access/user_directory.h"
#include "broker/admin/metrics_text.h"
#include "broker/server/certificates.h"

namespace baton {

void write_login_metrics(admin::MetricsText& out, const LoginStatistics& logins);
void write_tls_metrics(admin::MetricsText& out, const std::vector<PortTlsStatus>& ports, WallTime now);

}  // namespace baton
