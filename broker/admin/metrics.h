#pragma once

#include "broker/admin/metrics_text.h"
#include "broker/queues/queues.h"
#include "broker/session/statistics.h"
#include "config/settings.h"
#include "member/member.h"
#include "net/link_options.h"

namespace baton::admin {

void write_member_metrics(MetricsText& out, const Member& member, const config::Settings& settings,
                          const net::LinkCounters& links);
// These two exist only while the member serves.
void write_queue_metrics(MetricsText& out, const queues::Queues& queues);
void write_client_metrics(MetricsText& out, const session::Statistics& clients);
// The figures that Prometheus's own libraries give for any process, under their usual names.
std::string process_metrics(WallTime started);

}  // namespace baton::admin
