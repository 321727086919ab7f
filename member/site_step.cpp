#include "member/site_step.h"

#include <algorithm>

#include "member/reasons.h"
#include "member/site_reasons.h"
#include "replication/catch_up.h"

namespace baton {
namespace {

NextStep waits_for(std::string reason) { return {NextStep::Kind::kWait, std::move(reason)}; }

NextStep steps_down(SiteRole role, Epoch met_epoch = {}) {
  return {.kind = NextStep::Kind::kStepDown, .step_down = {.role = role, .met_epoch = std::move(met_epoch)}};
}

// A demotion for this site that has been neither refused nor overtaken.
std::optional<Demotion> open_demotion(const JournalState& state, const Situation& situation) {
  std::vector<Demotion> heard;
  if (situation.demotion) heard.push_back(*situation.demotion);
  for (const Peer& remote : situation.remotes) {
    const auto* status = situation.remote_status_of(remote);
    if (status != nullptr && status->site.demotion) heard.push_back(*status->site.demotion);
  }
  for (const Demotion& demotion : heard) {
    const bool refused = demotion.epoch <= situation.record()->activation.epoch;
    if (demotion.to == situation.site.name && !refused &&
        demotion.epoch >= remote_epoch(situation, state.journal_id))
      return demotion;
  }
  return std::nullopt;
}

NextStep beside_live_remote(const JournalState& state, const ProbeAnswer& answer) {
  const message::PeerStatus& live = *answer.status;
  if (live.site.name.empty()) return waits_for(reason::remote_without_settings(answer.name));
  if (live.feature_level < FeatureLevel::k2) return waits_for(reason::remote_at_level_1(answer.name));
  if (live.feature_level > kHighestFeatureLevel)
    return waits_for(reason::level_too_high(answer.name, live.feature_level));
  if (live.marks.member_id == state.marks.member_id) return waits_for(reason::clone(answer.name, state));
  const Obstacle obstacle =
      obstacle_to_standing_by(state, live.journal_id, live.site.epoch, *live.marks.held);
  if (obstacle == Obstacle::kForeign) return waits_for(reason::foreign(state, live.journal_id));
  if (obstacle != Obstacle::kNone)
    return waits_for(reason::standby_ahead_of_live(answer.name, live.site.name));
  return live.site.takes_standby ? NextStep{NextStep::Kind::kStandBy}
                                 : waits_for(reason::live_not_ready(answer.name));
}

NextStep without_live_remote(const JournalState& state, const Situation& situation) {
  const auto& demotion = situation.record()->demotion;
  if (demotion && state.epoch() <= demotion->epoch) return waits_for(reason::stepped_down_for(demotion->to));
  std::string why;
  for (const Peer& remote : situation.remotes) {
    if (!remote.answer) return {NextStep::Kind::kUndecided, reason::asking_other_site()};
    const auto& status = remote.answer->status;
    // That member is running, so its site is not lost.
    if (!status && remote.answer->failure == net::DialFailure::kRejected)
      return waits_for(reason::refused(remote.address, remote.answer->cause));
    if (status && status->site.name == situation.site.name)
      return waits_for(reason::remote_is_own_site(remote.address, status->site.name));
    if (status && status->site.role && status->site.role != SiteRole::kServing)
      return waits_for(reason::nobody_serves(status->site.name));
    why += (why.empty() ? "" : "; ") + remote.address.text() + ": " +
           (status ? "not live" : remote.answer->cause);
  }
  return waits_for(reason::source_away(why));
}

}  // namespace

bool is_standby_journal(const JournalState& state, const config::SiteSettings& site) {
  if (site.name.empty()) return false;
  if (state.epoch() != Epoch{}) return state.epoch().site != site.name;
  // A standby that has only begun to catch up has not reached an entry with an epoch yet.
  return site.start_as_standby && (state.empty() || (state.marks.in_group && !state.marks.held));
}

Epoch remote_epoch(const Situation& situation, const JournalId& journal_id) {
  Epoch highest;
  for (const Peer& remote : situation.remotes) {
    const auto* status = situation.remote_status_of(remote);
    if (status != nullptr && status->journal_id == journal_id)
      highest = std::max(highest, status->site.epoch);
  }
  return highest;
}

std::optional<std::size_t> find_live_remote(const Situation& situation) {
  std::optional<std::size_t> found;
  JournalAge newest;
  for (std::size_t i = 0; i < situation.remotes.size(); ++i) {
    const auto* status = situation.remote_status_of(situation.remotes[i]);
    if (status == nullptr || !status->live || !status->marks.held ||
        status->stalled >= situation.failure_timeout)
      continue;
    const JournalAge age{status->site.epoch, status->marks.held->sequence};
    if (age <= newest) continue;
    newest = age;
    found = i;
  }
  return found;
}

std::optional<NextStep> site_overrules(const JournalState& state, const Situation& situation) {
  const Record* record = situation.record();
  if (record == nullptr || situation.site.name.empty()) return std::nullopt;
  if (!record->site.empty() && record->site != situation.site.name)
    return waits_for(reason::record_of_other_site(situation.site.name, record->site));
  if (record->site.empty() && situation.site.start_as_standby && state.empty())
    return waits_for(reason::record_without_site());
  const Epoch met = std::max(situation.met_epoch, remote_epoch(situation, record->journal_id));
  if (record->serving() && met > record->activation.epoch) return steps_down(SiteRole::kDeposed, met);
  return std::nullopt;
}

std::optional<NextStep> site_without_record(const JournalState& state, const Situation& situation) {
  if (situation.site.name.empty()) return std::nullopt;
  for (const Peer& peer : situation.peers) {
    if (!peer.answer) return NextStep{NextStep::Kind::kUndecided, reason::peer_unasked(peer.address)};
    // This site has served since this journal was written, so its record was lost.
    const auto* status = situation.status_of(peer);
    if (status != nullptr && status->site.epoch.site == situation.site.name &&
        status->site.epoch > state.epoch())
      return std::nullopt;
  }
  if (is_standby_journal(state, situation.site)) return steps_down(SiteRole::kStandby);

  for (const Peer& remote : situation.remotes) {
    if (!remote.answer) return NextStep{NextStep::Kind::kUndecided, reason::asking_other_site()};
    const auto* status = situation.remote_status_of(remote);
    if (status == nullptr || !status->marks.in_group || status->last == LogIndex{}) continue;
    // The group's journal exists, so a site that was rebuilt from nothing must not start another.
    if (state.empty()) return steps_down(SiteRole::kStandby);
    if (!state.marks.in_group) return waits_for(reason::foreign(state, status->journal_id));
  }
  const Epoch met = remote_epoch(situation, state.journal_id);
  if (met > state.epoch() && met.site != situation.site.name) return steps_down(SiteRole::kDeposed, met);
  return std::nullopt;
}

NextStep standby_step(const JournalState& state, const Situation& situation) {
  const Record& record = *situation.record();
  if (situation.site.name.empty()) return waits_for(reason::standby_without_settings(record.site));
  // A promotion of this member may still be on its way to ZooKeeper, and must not land once the journal has
  // changed. Writing the record rules that out. If the read was stale instead, the write fails.
  if (std::max(sequence_of(state.marks.held), sequence_of(state.marks.pending)) >
      record.activation.version.sequence)
    return steps_down(record.role);
  if (record.role == SiteRole::kDeposed) return waits_for(reason::deposed(record.met_epoch));

  if (const auto demotion = open_demotion(state, situation)) {
    if (state.lacks_messages() || state.position_of(state.last) != demotion->last)
      return waits_for(reason::awaiting_successor(demotion->epoch.site));
    return {.kind = NextStep::Kind::kPromote,
            .epoch = {std::max(demotion->epoch, record.met_epoch).number + 1, situation.site.name}};
  }
  const auto live = find_live_remote(situation);
  if (!live) return without_live_remote(state, situation);
  NextStep step = beside_live_remote(state, *situation.remotes[*live].answer);
  step.live_remote = live;
  // A promotion must outrank that epoch, even if it comes before this log has reached it.
  const Epoch& epoch = situation.remotes[*live].answer->status->site.epoch;
  if (step.kind == NextStep::Kind::kStandBy && epoch > std::max(state.epoch(), record.met_epoch))
    return steps_down(record.role, epoch);
  return step;
}

}  // namespace baton
