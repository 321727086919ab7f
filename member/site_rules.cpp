#include "member/site_rules.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "member/site_step.h"
#include "quorum/eligibility.h"
#include "replication/catch_up.h"

namespace baton {
namespace {

void check_own_record(const Situation& situation) {
  if (!situation.read->view) throw Error("this site's record cannot be read: {}", situation.read->error);
  const Record* record = situation.record();
  if (record != nullptr && !record->site.empty() && record->site != situation.site.name)
    throw Error("the record is that of site {}, not of site {}. `baton status` says what to do", record->site,
                situation.site.name);
}

void check_that_nobody_serves(const Situation& situation) {
  const Record* record = situation.record();
  if (record == nullptr) throw Error("this site has no record. `baton status` says why");
  if (record->serving()) {
    throw Error(
        "site {} is the serving one already. `baton site switchover` moves the service to the other site",
        situation.site.name);
  }
  for (const Peer& remote : situation.remotes) {
    const auto* status = situation.remote_status_of(remote);
    if (status == nullptr || !(status->live || status->site.eligible)) continue;
    throw Error(
        "{} {} at the other site. Run `baton site switchover` to move the service here without losing "
        "anything. To promote "
        "this site all the same, stop that site's members first",
        remote.answer->name, status->live ? "answers as live" : "is about to go live");
  }
}

std::optional<Address> further_peer(const JournalState& state, const Situation& situation) {
  std::optional<Address> found;
  auto furthest = state.whole_point();
  for (const Peer& peer : situation.peers) {
    const auto* status = situation.status_of(peer);
    if (status == nullptr || status->last == LogIndex{}) continue;
    if (status->journal_id != state.journal_id && !state.empty()) {
      throw Error(
          "this member holds journal {}, and {} holds journal {}. Stop the one that must not be promoted, "
          "and run the command on the other",
          state.journal_id.text(), peer.answer->name, status->journal_id.text());
    }
    if (status->site.whole_point <= furthest) continue;
    furthest = status->site.whole_point;
    found = peer.address;
  }
  return found;
}

bool site_has_a_current_journal(const JournalState& state, const Situation& situation) {
  if (situation.record() != nullptr && eligible(state, *situation.record())) return true;
  return std::ranges::any_of(situation.peers, [&](const Peer& peer) {
    const auto* status = situation.status_of(peer);
    return status != nullptr && (status->live || status->site.eligible);
  });
}

}  // namespace

PromotionPlan plan_promotion(const JournalState& state, const Situation& situation) {
  check_own_record(situation);
  check_that_nobody_serves(situation);
  if (const auto peer = further_peer(state, situation)) return {.by = peer};
  const auto whole = state.whole_point();
  if (!whole || whole->epoch == Epoch{})
    throw Error(
        "no member of this site that answers has a whole copy of the journal. Bring the other site back, or "
        "restore a backup");

  const Record& record = *situation.record();
  // This site has stepped down, and has not seen its successor serve.
  const bool undoes = record.demotion && state.epoch() <= record.demotion->epoch;
  PromotionPlan plan;
  for (const Peer& peer : situation.peers)
    if (!peer.answer->status)
      plan.risk += fmt::format(" {} of this site does not answer, and its journal may go further.",
                               peer.address.text());
  std::map<std::string, Address> by_site;
  for (const Peer& remote : situation.remotes) {
    const auto* status = situation.remote_status_of(remote);
    if (status == nullptr) continue;
    const message::SiteReport& theirs = status->site;
    const bool further = status->journal_id == state.journal_id && theirs.whole_point > whole;
    const bool stands_by = theirs.role && theirs.role != SiteRole::kServing;
    if (stands_by && further) {
      throw Error(
          "site {} does not serve either, and the journal of {} there is further. Run `baton site promote` "
          "at that site",
          theirs.name, remote.answer->name);
    }
    if (further)
      plan.risk +=
          fmt::format(" {} at the other site is running, and its journal goes further.", remote.answer->name);
    if (stands_by) by_site.insert_or_assign(theirs.name, remote.address);
    if (!theirs.role && undoes && theirs.name == record.demotion->to)
      by_site.emplace(theirs.name, remote.address);
  }
  for (const auto& [site, address] : by_site) plan.must_refuse.push_back(address);

  std::uint64_t highest = std::max({state.epoch(), record.activation.epoch, record.met_epoch,
                                    remote_epoch(situation, state.journal_id)})
                              .number;
  if (undoes && by_site.contains(record.demotion->to)) {
    plan.undone = record.demotion->epoch;
    plan.loses_nothing = state.position_of(whole->index) == record.demotion->last;
  } else if (undoes) {
    // The operator's later decision must win over the switchover, should both sites come to serve.
    highest = std::max(highest, record.demotion->epoch.number + 1);
    plan.risk +=
        fmt::format(" Site {} has not confirmed that the switchover to it is undone, so it may be serving.",
                    record.demotion->to);
  }
  // A site whose demotion this one has refused may have been promoted since.
  const Epoch& refused = record.activation.epoch;
  if (refused.site != situation.site.name && !refused.site.empty())
    highest = std::max(highest, refused.number + 1);
  plan.epoch = {highest + 1, situation.site.name};
  return plan;
}

std::optional<StepDown> plan_follow(const JournalState& state, const Situation& situation) {
  check_own_record(situation);
  const auto live = find_live_remote(situation);
  const message::PeerStatus* source = live ? situation.remote_status_of(situation.remotes[*live]) : nullptr;
  if (source != nullptr && obstacle_to_standing_by(state, source->journal_id, source->site.epoch,
                                                   *source->marks.held) == Obstacle::kForeign) {
    throw Error(
        "this member holds journal {}, but the other site serves journal {}. To give this one up, stop this "
        "site's members, run "
        "`baton journal rejoin` on each, start them, and run `baton site follow` again",
        state.journal_id.text(), source->journal_id.text());
  }
  const Record* record = situation.record();
  // A site that follows a lower epoch than its own has given up its journal. Its record must then refuse only
  // the demotions from before that epoch, or it could get no switchover.
  StepDown stand_by{SiteRole::kStandby};
  const bool follows =
      source != nullptr && obstacle_to_standing_by(state, source->journal_id, source->site.epoch,
                                                   *source->marks.held) == Obstacle::kNone;
  if (follows && record != nullptr && record->activation.epoch >= source->site.epoch)
    stand_by = {.refused = {source->site.epoch.number, ""}, .starts_afresh = true};
  if (record != nullptr && !record->serving())
    return record->role == SiteRole::kDeposed || stand_by.starts_afresh ? std::optional(stand_by)
                                                                        : std::nullopt;

  const bool replaced = remote_epoch(situation, state.journal_id) >
                        (record != nullptr ? record->activation.epoch : state.epoch());
  const bool given_up = source != nullptr && (state.marks.rejoined || state.empty()) &&
                        !site_has_a_current_journal(state, situation);
  if (replaced || given_up) return stand_by;
  throw Error(
      "site {} is the serving one, and no member of the other site answers with a higher epoch. `baton site "
      "switchover` moves the service there",
      situation.site.name);
}

Address plan_site_switchover(const Situation& situation) {
  for (const Peer& peer : situation.peers) {
    const auto* status = situation.status_of(peer);
    if (status != nullptr && status->live) return peer.address;
  }
  if (const auto live = find_live_remote(situation)) return situation.remotes[*live].address;
  throw Error(
      "no member of either site answers as live, and a switchover needs one. If the serving site is lost, "
      "run `baton site "
      "promote` at the standby site");
}

}  // namespace baton
