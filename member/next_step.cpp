#include "member/next_step.h"

#include <algorithm>

#include "member/reasons.h"
#include "member/site_reasons.h"
#include "member/site_step.h"
#include "quorum/eligibility.h"
#include "replication/catch_up.h"

namespace baton {
namespace {

using Kind = NextStep::Kind;

// A deposed member may still answer as live, and one with a stalled disk counts as silent.
bool is_live(const message::PeerStatus& status, const JournalState& state, const Situation& situation) {
  if (!status.live || !status.marks.held || status.stalled >= situation.failure_timeout) return false;
  if (status.marks.held == situation.abandoned && status.marks.held == state.marks.held) return false;
  const Record* record = situation.record();
  return record == nullptr || eligible(status.journal_id, status.marks, *record) ||
         (status.journal_id == record->journal_id &&
          status.marks.held->sequence > record->activation.version.sequence);
}

std::optional<std::size_t> find_live(const JournalState& state, const Situation& situation) {
  std::optional<std::size_t> found;
  Sequence highest{};
  for (std::size_t i = 0; i < situation.peers.size(); ++i) {
    const auto* status = situation.status_of(situation.peers[i]);
    if (status == nullptr || !is_live(*status, state, situation)) continue;
    if (status->marks.held->sequence <= highest) continue;
    highest = status->marks.held->sequence;
    found = i;
  }
  return found;
}

NextStep beside_live(const JournalState& state, const ProbeAnswer& answer, std::size_t peer) {
  const message::PeerStatus& live = *answer.status;
  const auto wait = [peer](std::string reason) { return NextStep{Kind::kWait, std::move(reason), peer}; };
  if (live.marks.member_id == state.marks.member_id) return wait(reason::clone(answer.name, state));
  switch (obstacle_to_following(state, live.journal_id, *live.marks.held)) {
    case Obstacle::kForeign:
      return wait(reason::foreign(state, live.journal_id));
    case Obstacle::kAhead:
      return wait(reason::ahead_of_live(state, answer.name, live.marks.held->sequence));
    case Obstacle::kNotAdvanced:
      return wait(reason::live_not_ready(answer.name));
    case Obstacle::kNone:
      break;
  }
  if (live.feature_level > kHighestFeatureLevel)
    return wait(reason::level_too_high(answer.name, live.feature_level));
  if (live.accepting) return {Kind::kFollow, {}, peer};
  return wait(live.follower.empty() ? reason::live_not_ready(answer.name)
                                    : reason::spare(answer.name, live.follower));
}

NextStep without_record(const JournalState& state, const Situation& situation) {
  if (state.marks.in_group && situation.standalone) return {Kind::kWait, reason::standalone_without_record()};
  if (state.marks.in_group) return {Kind::kWait, reason::record_lost(situation.group, state)};
  for (const Peer& peer : situation.peers) {
    const auto* status = situation.status_of(peer);
    if (status == nullptr) continue;
    if (status->marks.in_group) {
      return {Kind::kWait, reason::peer_outlived_record(state, peer.answer->name, status->journal_id)};
    }
    // If this empty journal became the group's, the peer that has messages could not follow it.
    if (state.empty() && status->last != LogIndex{} && !status->primary) {
      return {Kind::kWait, reason::peer_has_messages(peer.answer->name)};
    }
    if (state.empty() && status->last != LogIndex{}) return {Kind::kWait, reason::awaiting_first_start()};
  }
  if (!situation.primary) return {Kind::kWait, reason::awaiting_first_start()};
  for (const Peer& peer : situation.peers) {
    if (!peer.answer) return {Kind::kUndecided, reason::peer_unasked(peer.address)};
    if (peer.configured && !peer.answer->status) return {Kind::kWait, reason::peer_unasked(peer.address)};
  }
  // ha.peers may include this member's own address. But if every address has led back to this process, no
  // real peer has been asked.
  const auto& peers = situation.peers;
  const auto configured = std::ranges::find(peers, true, &Peer::configured);
  if (configured != peers.end() && std::none_of(peers.begin(), peers.end(), [&](const Peer& peer) {
        return situation.status_of(peer) != nullptr;
      })) {
    return {Kind::kWait, reason::peer_unasked(configured->address)};
  }
  return {Kind::kAdvance};
}

NextStep when_not_eligible(const JournalState& state, const Situation& situation, const Record& record) {
  switch (obstacle_to_following(state, record.journal_id, record.activation.version)) {
    case Obstacle::kForeign:
      return {Kind::kWait, reason::foreign(state, record.journal_id)};
    case Obstacle::kAhead:
      return {Kind::kWait, reason::ahead_of_record(state, record)};
    case Obstacle::kNotAdvanced:
    case Obstacle::kNone:
      break;
  }
  for (const Peer& peer : situation.peers) {
    const auto* status = situation.status_of(peer);
    if (status != nullptr && eligible(status->journal_id, status->marks, record)) {
      return {.kind = Kind::kWait, .reason = reason::peer_is_current(peer.answer->name), .imminent = true};
    }
  }
  const auto& holder = situation.read->view->holder;
  if (holder && holder->member_id != state.marks.member_id)
    return {Kind::kWait, reason::holder_unreachable(*holder)};
  if (const auto live = find_live_remote(situation); live && (state.marks.rejoined || state.empty()))
    return {Kind::kWait, reason::may_follow(situation.remotes[*live].answer->name)};
  return {Kind::kWait, reason::stale(state, record)};
}

// ZooKeeper has lost a write if a peer holds a later sequence than its record. But `baton quorum force` can
// lower the sequence, so a peer whose history lacks the latest force is no evidence of that.
bool outdates_record(const message::PeerStatus& peer, const JournalState& state, const Record& record) {
  const Activation& current = record.activation;
  auto forces = forces_in(state.history);
  if (current.cause == Cause::kForced) forces.push_back(current.version);
  const bool left_behind = !forces.empty() && std::ranges::count(peer.forces, forces.back()) == 0;
  return peer.journal_id == state.journal_id && !left_behind &&
         sequence_of(peer.marks.held) > current.version.sequence;
}

NextStep when_eligible(const JournalState& state, const Situation& situation, const QuorumView& view) {
  if (has_seen_beyond(state, *view.record))
    return {Kind::kWait, reason::log_ahead_of_record(state, *view.record)};
  const Record& record = *view.record;
  if (situation.abandoned == record.activation.version ||
      (!record.carried.members.empty() && situation.abandoned == record.carried.version))
    return {Kind::kAdvance};

  const bool held_by_another = view.holder && view.holder->member_id != state.marks.member_id;
  const auto holds_lock = [&](const Peer& peer) {
    return held_by_another && peer.address == view.holder->endpoints.member;
  };
  // Once the holder is known to be gone, a silent spare must not hold up the failover.
  const bool holder_suffices =
      !situation.restarted && std::any_of(situation.peers.begin(), situation.peers.end(), holds_lock);
  for (const Peer& peer : situation.peers) {
    if (!peer.answer && (holds_lock(peer) || !holder_suffices)) {
      return {Kind::kUndecided, reason::asking(peer.address)};
    }
    if (!peer.answer) continue;
    const auto* status = situation.status_of(peer);
    if (holds_lock(peer) && status == nullptr && peer.answer->failure == net::DialFailure::kRejected) {
      return {Kind::kWait, reason::holder_rejects(view.holder->name)};
    }
    if (status != nullptr && outdates_record(*status, state, *view.record)) {
      return {Kind::kWait,
              reason::peer_ahead_of_record(peer.answer->name, status->marks.held->sequence, *view.record)};
    }
    if (situation.restarted && status != nullptr && status->last > state.last &&
        status->stalled < situation.failure_timeout &&
        eligible(status->journal_id, status->marks, *view.record)) {
      if (status->committed > state.last) return {Kind::kWait, reason::lost_committed(peer.answer->name)};
      if (!situation.yielded_in_vain) return {Kind::kYield, reason::peer_has_longer_log(peer.answer->name)};
    }
  }
  // A failover does not wait for the other site, which the live member has been asking all along.
  for (const Peer& remote : situation.remotes)
    if (!remote.answer && !holder_suffices) return {Kind::kUndecided, reason::asking_other_site()};
  return {Kind::kAdvance};
}

// The live member would drop a follower with such a disk at once, and it would keep a spare out meanwhile.
bool is_stalled(Duration stalled, const Situation& situation) {
  return stalled >= situation.failure_timeout / 2;
}

// A Core client tries only the backup that it was told of, so that one gets the role even if it is slower.
bool first_in_line_may_advance(const Situation& situation, const QuorumView& view) {
  const auto first = std::ranges::find(view.members, situation.first_in_line, &Registration::member_id);
  if (first == view.members.end()) return false;
  const auto peer = std::ranges::find(situation.peers, first->endpoints.member, &Peer::address);
  if (peer == situation.peers.end()) return false;
  if (!peer->answer) return true;
  const auto* status = situation.status_of(*peer);
  // If the line was changing as the live member went, two backups may each take the other to be first.
  if (status == nullptr || status->defers) return false;
  return !is_stalled(status->stalled, situation) && eligible(status->journal_id, status->marks, *view.record);
}

NextStep decide(const JournalState& state, const Situation& situation) {
  if (is_stalled(situation.stalled, situation)) return {Kind::kWait, reason::disk_stalled()};
  if (const auto step = site_overrules(state, situation)) return *step;
  if (const auto live = find_live(state, situation))
    return beside_live(state, *situation.peers[*live].answer, *live);
  if (!situation.read) return {Kind::kWait, reason::no_zookeeper("it has not answered")};
  if (!situation.read->view) return {Kind::kWait, reason::no_zookeeper(situation.read->error)};
  const QuorumView& view = *situation.read->view;
  if (!view.record) {
    const auto step = site_without_record(state, situation);
    return step ? *step : without_record(state, situation);
  }
  if (!view.record->serving()) return standby_step(state, situation);
  if (!eligible(state, *view.record)) return when_not_eligible(state, situation, *view.record);
  NextStep step = when_eligible(state, situation, view);
  if (step.kind == Kind::kAdvance && first_in_line_may_advance(situation, view))
    return {.kind = Kind::kWait, .reason = reason::leaving_role_to_another(), .imminent = true};
  return step;
}

}  // namespace

Situation situation_of(const config::HaSettings& ha, std::uint64_t process) {
  Situation situation{.group = ha.group,
                      .process = process,
                      .primary = ha.role == config::Role::kPrimary,
                      .failure_timeout = ha.failure_timeout,
                      .site = ha.site,
                      .standalone = ha.standalone()};
  for (const Address& address : ha.site.remote) situation.remotes.push_back({address, true});
  return situation;
}

const Record* Situation::record() const {
  return read && read->view && read->view->record ? &*read->view->record : nullptr;
}

const message::PeerStatus* Situation::status_of(const Peer& peer) const {
  if (!peer.answer || !peer.answer->status || peer.answer->status->process == process) return nullptr;
  const std::string& theirs = peer.answer->status->site.name;
  return site.name.empty() || theirs.empty() || theirs == site.name ? &*peer.answer->status : nullptr;
}

const message::PeerStatus* Situation::remote_status_of(const Peer& remote) const {
  const bool answered =
      remote.answer && remote.answer->status && remote.answer->status->site.name != site.name;
  return answered ? &*remote.answer->status : nullptr;
}

std::vector<Version> forces_in(const History& history) {
  std::vector<Version> forces;
  for (const Activation& activation : history)
    if (activation.cause == Cause::kForced) forces.push_back(activation.version);
  return forces;
}

FeatureLevel level_for_new_journal(const std::vector<Peer>& peers) {
  FeatureLevel level = kHighestFeatureLevel;
  for (const Peer& peer : peers)
    if (peer.answer && peer.answer->status) level = std::min(level, peer.answer->highest_level);
  return level;
}

NextStep next_step(const JournalState& state, const Situation& situation) {
  NextStep step = decide(state, situation);
  if (step.kind != Kind::kWait || step.live || step.live_remote) return step;
  // A wrong secret or address explains the wait better than anything that follows from it.
  for (const Peer& peer : situation.peers) {
    if (!peer.answer || peer.answer->status) continue;
    const net::DialFailure failure = peer.answer->failure;
    if (failure == net::DialFailure::kRejected ||
        (failure == net::DialFailure::kWrongPeer && peer.configured)) {
      step.reason = reason::refused(peer.address, peer.answer->cause) + " " + step.reason;
      break;
    }
  }
  return step;
}

}  // namespace baton
