#include "broker/admin/forwarder.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "broker/admin/group_json.h"
#include "replication/probe.h"

namespace baton::admin {

Forwarder::Forwarder(Scheduler& loop, net::Dialer& dialer, const RouteTable& routes, GroupView& group_view,
                     const config::HaSettings& ha)
    : loop_(loop),
      dialer_(dialer),
      routes_(routes),
      group_view_(group_view),
      group_(ha.group),
      peers_(ha.peers),
      links_(loop, dialer, group_view, ha.group, std::max<Duration>(ha.failure_timeout, 2s)) {}

void Forwarder::forward(Call call, Reply reply) {
  const auto errand = errands_.emplace(errands_.end(), std::move(call), std::move(reply));
  send_or_search(errand, best_guess());
}

std::optional<Registration> Forwarder::best_guess() const {
  const auto hint = group_view_.live_hint();
  return answered_ && hint == overruled_hint_ ? answered_ : hint;
}

bool Forwarder::trusted(const Errand& errand, const std::optional<Registration>& candidate) const {
  return candidate && candidate->endpoints.member && candidate->member_id != group_view_.self() &&
         candidate->member_id != errand.refuser;
}

bool Forwarder::next_step(Slot errand) {
  errand->step.renew();
  errand->waits.clear();
  if (!group_view_.serving()) return true;
  routes_.execute(errand->call, errand->reply);
  errands_.erase(errand);
  return false;
}

void Forwarder::send_or_search(Slot errand, const std::optional<Registration>& candidate) {
  if (trusted(*errand, candidate)) return send(errand, *candidate);
  ask_zookeeper(errand);
}

void Forwarder::send(Slot errand, const Registration& to) {
  if (!next_step(errand)) return;
  ++errand->sends;
  links_.send(to, errand->call,
              [this, errand, to](CallOutcome outcome) { on_outcome(errand, to, std::move(outcome)); });
}

void Forwarder::on_outcome(Slot errand, const Registration& to, CallOutcome outcome) {
  if (auto* answer = std::get_if<Answer>(&outcome)) {
    answered_ = to;
    overruled_hint_ = group_view_.live_hint();
    errand->reply.send(std::move(*answer));
    errands_.erase(errand);
    return;
  }
  if (answered_ == to) answered_.reset();
  if (const auto* unanswered = std::get_if<Unanswered>(&outcome)) {
    errand->reply.fail(
        Failure::kOutcomeUnknown,
        fmt::format("the outcome is unknown: the command went to member {}, which did not answer "
                    "({}); check before repeating it",
                    to.name, unanswered->cause));
    errands_.erase(errand);
    return;
  }

  const auto* not_live = std::get_if<NotLive>(&outcome);
  errand->refuser = to.member_id;
  errand->trouble += not_live != nullptr ? fmt::format("; member {} is not live", to.name)
                                         : fmt::format("; member {} cannot be reached ({})", to.name,
                                                       std::get<NotSent>(outcome).cause);
  const auto hint = not_live != nullptr ? not_live->hint : std::nullopt;
  if (errand->sends < kMaxSends) return send_or_search(errand, hint);
  give_up(errand, hint);
}

void Forwarder::ask_zookeeper(Slot errand) {
  if (!next_step(errand)) return;
  if (!group_view_.quorum().connected()) return probe_peers(errand);
  errand->waits.push_back(loop_.after(kSearchTimeout, [this, errand] { probe_peers(errand); }));
  group_view_.quorum().read(errand->step.guard([this, errand](const QuorumRead& read) {
    if (read.view && trusted(*errand, read.view->holder)) return send(errand, *read.view->holder);
    probe_peers(errand);
  }));
}

void Forwarder::probe_peers(Slot errand) {
  if (!next_step(errand)) return;
  std::map<Address, net::Expectation> targets;
  for (const Address& peer : peers_) targets[peer] = {group_};
  for (const Registration& member : group_view_.registry().value_or(std::vector<Registration>{}))
    if (trusted(*errand, member)) targets[*member.endpoints.member] = {group_, member.member_id};
  if (targets.empty()) return give_up(errand, std::nullopt);

  errand->probes_left = targets.size();
  for (const auto& [address, expected] : targets) {
    const auto on_answer = [this, errand, at = address](const ProbeAnswer& answer,
                                                        std::unique_ptr<net::Link> link) {
      if (answer.standing && answer.standing->live) {
        const Registration live{link->peer().member_id, answer.name, {.member = at}};
        if (trusted(*errand, live)) return send(errand, live);
      }
      if (--errand->probes_left == 0) give_up(errand, std::nullopt);
    };
    errand->waits.push_back(probe(loop_, dialer_, address, expected, kSearchTimeout, on_answer));
  }
}

void Forwarder::give_up(Slot errand, const std::optional<Registration>& hint) {
  if (!next_step(errand)) return;
  Answer answer = failure_answer(
      Failure::kNotLive,
      fmt::format("no live member was found, so nothing was executed{}; `baton status` says why",
                  errand->trouble));
  Json body = Json::parse(answer.body);
  body["hint"] = trusted(*errand, hint) ? registration_json(*hint) : Json();
  errand->reply.send({answer.status, to_text(body)});
  errands_.erase(errand);
}

}  // namespace baton::admin
