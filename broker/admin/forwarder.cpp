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
  const auto forwarding = forwardings_.emplace(forwardings_.end(), std::move(call), std::move(reply));
  send_or_search(forwarding, best_guess());
}

std::optional<Registration> Forwarder::best_guess() const {
  const auto hint = group_view_.live_hint();
  return answered_ && hint == overruled_hint_ ? answered_ : hint;
}

bool Forwarder::worth_trying(const Forwarding& forwarding,
                             const std::optional<Registration>& candidate) const {
  return candidate && candidate->endpoints.member && candidate->member_id != group_view_.self() &&
         candidate->member_id != forwarding.refuser;
}

bool Forwarder::next_step(Slot forwarding) {
  forwarding->step.renew();
  forwarding->waits.clear();
  if (!group_view_.serving()) return true;
  routes_.execute(forwarding->call, forwarding->reply);
  forwardings_.erase(forwarding);
  return false;
}

void Forwarder::send_or_search(Slot forwarding, const std::optional<Registration>& candidate) {
  if (worth_trying(*forwarding, candidate)) return send(forwarding, *candidate);
  ask_zookeeper(forwarding);
}

void Forwarder::send(Slot forwarding, const Registration& to) {
  if (!next_step(forwarding)) return;
  ++forwarding->sends;
  links_.send(to, forwarding->call, [this, forwarding, to](CallOutcome outcome) {
    on_outcome(forwarding, to, std::move(outcome));
  });
}

void Forwarder::on_outcome(Slot forwarding, const Registration& to, CallOutcome outcome) {
  if (auto* answer = std::get_if<Answer>(&outcome)) {
    answered_ = to;
    overruled_hint_ = group_view_.live_hint();
    forwarding->reply.send(std::move(*answer));
    forwardings_.erase(forwarding);
    return;
  }
  if (answered_ == to) answered_.reset();
  if (const auto* unanswered = std::get_if<Unanswered>(&outcome)) {
    forwarding->reply.fail(
        Failure::kOutcomeUnknown,
        fmt::format("the outcome is unknown: the command went to member {}, which did not answer "
                    "({}); check before repeating it",
                    to.name, unanswered->cause));
    forwardings_.erase(forwarding);
    return;
  }

  const auto* not_live = std::get_if<NotLive>(&outcome);
  forwarding->refuser = to.member_id;
  forwarding->failures += not_live != nullptr ? fmt::format("; member {} is not live", to.name)
                                              : fmt::format("; member {} cannot be reached ({})", to.name,
                                                            std::get<NotSent>(outcome).cause);
  const auto hint = not_live != nullptr ? not_live->hint : std::nullopt;
  if (forwarding->sends < kMaxSends) return send_or_search(forwarding, hint);
  give_up(forwarding, hint);
}

void Forwarder::ask_zookeeper(Slot forwarding) {
  if (!next_step(forwarding)) return;
  if (!group_view_.quorum().connected()) return probe_peers(forwarding);
  forwarding->waits.push_back(loop_.after(kSearchTimeout, [this, forwarding] { probe_peers(forwarding); }));
  group_view_.quorum().read(forwarding->step.guard([this, forwarding](const QuorumRead& read) {
    if (read.view && worth_trying(*forwarding, read.view->holder))
      return send(forwarding, *read.view->holder);
    probe_peers(forwarding);
  }));
}

void Forwarder::probe_peers(Slot forwarding) {
  if (!next_step(forwarding)) return;
  std::map<Address, net::Expectation> targets;
  for (const Address& peer : peers_) targets[peer] = {group_};
  for (const Registration& member : group_view_.registry().value_or(std::vector<Registration>{}))
    if (worth_trying(*forwarding, member)) targets[*member.endpoints.member] = {group_, member.member_id};
  if (targets.empty()) return give_up(forwarding, std::nullopt);

  forwarding->probes_left = targets.size();
  for (const auto& [address, expected] : targets) {
    const auto on_answer = [this, forwarding, at = address](const ProbeAnswer& answer,
                                                            std::unique_ptr<net::Link> link) {
      if (answer.status && answer.status->live) {
        const Registration live{link->peer().member_id, answer.name, {.member = at}};
        if (worth_trying(*forwarding, live)) return send(forwarding, live);
      }
      if (--forwarding->probes_left == 0) give_up(forwarding, std::nullopt);
    };
    forwarding->waits.push_back(probe(loop_, dialer_, address, expected, kSearchTimeout, on_answer));
  }
}

void Forwarder::give_up(Slot forwarding, const std::optional<Registration>& hint) {
  if (!next_step(forwarding)) return;
  Answer answer = failure_answer(
      Failure::kNotLive,
      fmt::format("no live member was found, so nothing was executed{}; `baton status` says why",
                  forwarding->failures));
  Json body = Json::parse(answer.body);
  body["hint"] = worth_trying(*forwarding, hint) ? registration_json(*hint) : Json();
  forwarding->reply.send({answer.status, to_text(body)});
  forwardings_.erase(forwarding);
}

}  // namespace baton::admin
