#include "broker/admin/transaction_routes.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/log.h"

namespace baton::admin {
namespace {

using queues::PreparedState;
using queues::PreparedStatus;

// The last entry from which on the journal may lack what another member had acknowledged.
LogIndex last_break_in(const History& history) {
  LogIndex last{};
  for (const Activation& activation : history)
    if (activation.cause == Cause::kPromoted || activation.cause == Cause::kForced)
      last = activation.first_index;
  return last;
}

Json transaction_json(const PreparedStatus& transaction, LogIndex last_break, WallTime now) {
  return {{"xid", transaction.xid},
          {"state", name_of(transaction.state)},
          {"possibly_decided",
           transaction.state == PreparedState::kPrepared && transaction.prepared_after < last_break},
          {"prepared_at", format_time(transaction.prepared_at)},
          {"age_seconds", in_seconds(std::max(now - transaction.prepared_at, Duration{}))},
          {"user", text_or_null(transaction.user)},
          {"client", transaction.client},
          {"sends", transaction.sends},
          {"acknowledgements", transaction.acknowledgements}};
}

void list_transactions(const Member& member, const queues::Preparing& preparing, const Reply& reply) {
  std::vector<PreparedStatus> all = preparing.list();
  std::ranges::stable_sort(all, {}, &PreparedStatus::prepared_at);
  const std::size_t size = all.size();
  reply.ok_list(size, [listed = std::move(all), last_break = last_break_in(member.journal_state().history),
                       now = wall_now()](std::size_t index) {
    return transaction_json(listed[index], last_break, now);
  });
}

// Without `outcome`, the transaction is forgotten.
void change_transaction(queues::Preparing& preparing, const std::string& xid,
                        std::optional<PreparedState> outcome, const Reply& reply) {
  if (!preparing.find(xid))
    return reply.fail(
        Failure::kNotFound,
        fmt::format("there is no prepared transaction {}. `baton transaction list` shows them", xid));
  const Task done = [reply, xid, outcome] {
    if (outcome)
      log::warning("An operator has decided the XA transaction {}: it is {}", xid, name_of(*outcome));
    reply.ok({{"xid", xid}, {"state", outcome ? name_of(*outcome) : "forgotten"}});
  };
  outcome ? preparing.decide(xid, *outcome, queues::Preparing::Decider::kOperator, done)
          : preparing.forget(xid, done);
}

}  // namespace

void add_transaction_routes(RouteTable& routes, const Member& member,
                            const std::function<queues::Queues&()>& queues) {
  routes.add({"GET",
              "/api/transactions",
              Scope::kGroup,
              Need::kAdministerAll,
              {},
              [&member, queues](const Request& /*request*/, const Reply& reply) {
                list_transactions(member, queues().preparing(), reply);
              }});
  const auto add = [&](const std::string& verb, std::optional<PreparedState> outcome) {
    routes.add({"POST",
                "/api/transactions/{xid}/" + verb,
                Scope::kGroup,
                Need::kAdministerAll,
                {},
                [queues, outcome](const Request& request, const Reply& reply) {
                  change_transaction(queues().preparing(), request.required("xid"), outcome, reply);
                }});
  };
  add("commit", PreparedState::kCommitted);
  add("rollback", PreparedState::kRolledBack);
  add("forget", std::nullopt);
}

void write_transaction_metrics(MetricsText& out, const std::vector<PreparedStatus>& all, WallTime now) {
  std::uint64_t count = 0;
  WallTime oldest = now;
  for (const PreparedStatus& transaction : all) {
    if (transaction.state != PreparedState::kPrepared) continue;
    ++count;
    oldest = std::min(oldest, transaction.prepared_at);
  }
  out.gauge("prepared_transactions", "XA transactions that are prepared and not decided.").sample(count);
  out.gauge("prepared_transactions_oldest_age_seconds", "How long the oldest of those has waited.")
      .sample(in_seconds(now - oldest));
}

}  // namespace baton::admin
