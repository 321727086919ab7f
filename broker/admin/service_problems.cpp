#include "broker/admin/service_problems.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace baton::admin {

void ServiceProblems::add_gateway_problems(Problems& problems, const gateway::GatewayStatus& gateway,
                                           GatewayPast& past, Instant now) {
  const std::string& name = gateway.record.settings.name;
  const gateway::SenderStatus& sender = gateway.sender;
  const auto& parked = sender.undelivered.parked;
  if (sender.state != gateway::SenderState::kConnecting) past.connected_at = now;
  if (std::exchange(past.sent, sender.sent) != sender.sent || gateway.backlog == 0 ||
      sender.state == gateway::SenderState::kPaused)
    past.progress_at = now;
  if (std::exchange(past.parked, parked.count) < parked.count) past.parked_at = now;

  if (gateway.full)
    problems.push_back(
        {"gateway-full", Severity::kCritical, name,
         fmt::format("Producers are held back: the backlog of gateway {} has reached {}. {}", name,
                     format_bytes(gateway.backlog_bytes), sender.reason),
         fmt::format(
             "Get it sending again, or give it room with `baton gateway update {} --max-backlog SIZE`.",
             shell_word(name))});
  else if (elapsed(past.connected_at, now) >= kPassing ||
           elapsed(past.progress_at, now) >= kGatewayWithoutProgress)
    problems.push_back(
        {"gateway-stalled", Severity::kWarning, name,
         fmt::format("Gateway {} is not sending, and its backlog is {}. {}", name, gateway.backlog,
                     sender.reason),
         fmt::format("Check that the receiving site serves and can be reached. `baton gateway status {}` "
                     "shows what each dispatcher has met. The backlog is kept meanwhile.",
                     shell_word(name))});
  if (past.parked_at && elapsed(*past.parked_at, now) < kParkingRemembered)
    problems.push_back({"gateway-parking", Severity::kWarning, name,
                        fmt::format("The receiver of gateway {} has parked messages, {} so far: {}", name,
                                    parked.count, parked.last_cause),
                        fmt::format("Mend that at the receiving site, and there run `baton queue retry {}`.",
                                    kParkingQueue)});
}

Problems ServiceProblems::find(const ServiceFacts& facts) {
  Problems problems;
  // A member says so itself if its disk is full, unless it runs an older release.
  if (facts.disk_full)
    problems.push_back(
        {"disk-full", Severity::kCritical, "",
         "Producers are held back, since a member's disk has too little room.",
         "`baton status` on each member shows its disk. Free space there, or consume or purge messages."});

  const session::Statistics& clients = facts.clients;
  short_of_memory_since_ = clients.waiting_for_memory > 0
                               ? std::optional(short_of_memory_since_.value_or(facts.now))
                               : std::nullopt;
  if (elapsed(short_of_memory_since_.value_or(facts.now), facts.now) >= kPassing)
    problems.push_back({"memory-full", Severity::kCritical, "",
                        fmt::format("Producers are held back: clients use {} of {} (limits.max_memory). "
                                    "Connections that wait for memory: {}.",
                                    format_bytes(clients.memory_used), format_bytes(clients.memory_limit),
                                    clients.waiting_for_memory),
                        "Send smaller transactions, lower the consumers' prefetch, or raise "
                        "limits.max_memory. `baton connection list --sort unsettled` shows who holds most."});

  std::map<std::string, GatewayPast> former = std::exchange(gateways_, {});
  for (const gateway::GatewayStatus& gateway : facts.gateways) {
    const std::string& name = gateway.record.settings.name;
    const GatewayPast past =
        former.try_emplace(name, GatewayPast{.connected_at = facts.now, .progress_at = facts.now})
            .first->second;
    add_gateway_problems(problems, gateway, gateways_[name] = past, facts.now);
  }

  const auto undecided = std::ranges::count_if(facts.transactions, [&](const queues::PreparedStatus& each) {
    return each.state == queues::PreparedState::kPrepared && facts.wall_time - each.prepared_at >= kUndecided;
  });
  if (undecided > 0)
    problems.push_back(
        {"transaction-undecided", Severity::kWarning, "",
         fmt::format("XA transactions that have been prepared for over {}, and hold their messages: {}.",
                     format_duration(kUndecided), undecided),
         "Start their transaction manager, so that it recovers them. If it is gone for good, decide them: "
         "see `baton transaction list`."});
  return problems;
}

}  // namespace baton::admin
