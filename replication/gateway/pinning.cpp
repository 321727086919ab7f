#include "replication/gateway/pinning.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/assert.h"
#include "net/handshake.h"

namespace baton::gateway {
namespace {

// Behind a load balancer a few misses are normal, so the wait starts short and grows slowly.
constexpr double kFirstBackoffMillis = 10;
constexpr double kBackoffGrowth = 1.5;

}  // namespace

Pinning::Pinning(std::size_t dispatchers, Pins pins, std::uint64_t seed)
    : states_(dispatchers), pins_(std::move(pins)), random_(seed) {
  BATON_ASSERT(pins_.size() == 1 || pins_.size() == dispatchers, "{} pins", pins_.size());
}

Pinning::Actions Pinning::start(Instant now) {
  // The pins that we were given may not be committed yet.
  ++unstored_;
  Actions actions{StorePins{}};
  for (std::size_t leader = 0; leader < pins_.size(); ++leader) look_again(leader, now, actions);
  return actions;
}

Pinning::Actions Pinning::on_connected(std::size_t dispatcher, const net::Identity& receiver, Instant now,
                                       const std::optional<Position>& position, bool passed_copy) {
  DispatcherState& state = states_.at(dispatcher);
  BATON_ASSERT(state.phase == Phase::kDialling);
  const bool passed_a_copy = passed_copy || (state.met_copy_at && !state.dialled_any_copy);
  state = {.phase = Phase::kConnected, .receiver = receiver, .failures = state.failures, .since = now};
  if (dispatcher != leader_of(dispatcher)) return {};

  Actions actions;
  const std::optional<Pin>& old = pins_.at(dispatcher);
  const bool has_copy = old && old->journal_id == receiver.journal_id && (old->has_copy || passed_a_copy);
  const Pin reached{receiver.journal_id, receiver.member_id, receiver.name, position, has_copy};
  if (std::exchange(pins_.at(dispatcher), reached) != reached) {
    ++unstored_;
    actions.emplace_back(StorePins{});
  }
  for (std::size_t other = 0; other < states_.size(); ++other) {
    if (other != dispatcher && leader_of(other) == dispatcher) actions.emplace_back(dial(other, now));
  }
  return actions;
}

Pinning::Actions Pinning::on_failed(std::size_t dispatcher, const std::string& cause,
                                    const std::optional<net::Identity>& met, Instant now) {
  DispatcherState& state = states_.at(dispatcher);
  BATON_ASSERT(state.phase == Phase::kDialling);
  state.problem = cause;
  ++state.failures;
  if (met && std::ranges::count(state.met, met->member_id, &net::Identity::member_id) == 0) {
    if (state.met.size() == kMaxMet) state.met.erase(state.met.begin());
    state.met.push_back(*met);
  }
  Actions actions;
  // Another member of the pinned group may have taken over. Any other holder of the journal's ID is a copy.
  const std::optional<net::Identity>& pinned = states_.at(leader_of(dispatcher)).receiver;
  if (met && pinned && met->journal_id == pinned->journal_id && met->member_id != pinned->member_id &&
      (met->group.empty() || met->group != pinned->group))
    note_copy(dispatcher, actions);
  actions.emplace_back(dial(dispatcher, now));
  return actions;
}

Pinning::Actions Pinning::on_met_copy(std::size_t dispatcher, const net::Identity& met, bool batches_in_doubt,
                                      Instant now, Duration met_ago) {
  DispatcherState& state = states_.at(dispatcher);
  Actions actions;
  if (dispatcher == leader_of(dispatcher)) {
    if (!state.met_copy_at) state.met_copy_at = now - met_ago;
    state.accepts_copy =
        !batches_in_doubt && !pin_of(dispatcher)->has_copy && now - *state.met_copy_at >= kWaitBeforeCopy;
  } else {
    note_copy(dispatcher, actions);
  }
  const std::string cause = "it reached " + net::describe(met) + ", which is another copy of that journal";
  std::ranges::move(on_failed(dispatcher, cause, met, now), std::back_inserter(actions));
  return actions;
}

void Pinning::note_copy(std::size_t dispatcher, Actions& actions) {
  if (std::exchange(pins_.at(leader_of(dispatcher))->has_copy, true)) return;
  ++unstored_;
  actions.emplace_back(StorePins{});
}

void Pinning::on_position(std::size_t dispatcher, const Position& position) {
  std::optional<Position>& known = pins_.at(leader_of(dispatcher))->position;
  if (!known || known->index < position.index) known = position;
}

Pinning::Actions Pinning::on_lost(std::size_t dispatcher, const std::string& cause, Instant now) {
  BATON_ASSERT(states_.at(dispatcher).phase == Phase::kConnected);
  const std::size_t leader = leader_of(dispatcher);
  DispatcherState& state = states_.at(leader);
  // A receiver that takes links and then drops them must not be dialled in a tight loop.
  state.failures = now - state.since < kLongestBackoff ? state.failures + 1 : 0;
  state.problem = cause;
  Actions actions;
  look_again(leader, now, actions);
  return actions;
}

Pinning::Actions Pinning::reconnect(Instant now) {
  for (DispatcherState& state : states_) state.failures = 0;
  return start(now);
}

Pinning::Actions Pinning::repin(Instant now) {
  std::ranges::fill(pins_, std::nullopt);
  for (DispatcherState& state : states_) state = {.phase = state.phase};
  return start(now);
}

void Pinning::set_repin_after(Duration repin_after, Instant now) {
  if (std::exchange(repin_after_, repin_after) != repin_after) repin_counts_from_ = now;
}

void Pinning::look_again(std::size_t leader, Instant now, Actions& actions) {
  for (std::size_t dispatcher = 0; dispatcher < states_.size(); ++dispatcher) {
    if (leader_of(dispatcher) != leader) continue;
    DispatcherState& state = states_[dispatcher];
    if (state.phase != Phase::kWaiting) actions.emplace_back(Disconnect{dispatcher});
    state = dispatcher == leader
                ? DispatcherState{.problem = state.problem, .failures = state.failures, .since = now}
                : DispatcherState{};
  }
  actions.emplace_back(dial(leader, now));
}

Pinning::Dial Pinning::dial(std::size_t dispatcher, Instant now) {
  DispatcherState& state = states_.at(dispatcher);
  state.phase = Phase::kDialling;
  Dial action{dispatcher};

  const auto& pin = pin_of(dispatcher);
  if (dispatcher != leader_of(dispatcher)) {
    action.expected = {.member_id = pin->member_id, .journal_id = pin->journal_id};
    action.only_copy = pin;
  } else if (pin &&
             (repin_after_ == 0s || elapsed(std::max(state.since, repin_counts_from_), now) < repin_after_)) {
    action.expected = {.journal_id = pin->journal_id};
    if (!state.accepts_copy) action.only_copy = pin;
  }
  state.dialled_any_copy = !action.only_copy;

  if (state.failures > 0) {
    // Without jitter, dispatchers behind a round-robin load balancer could retry in step and always miss the
    // pinned member.
    const double longest = std::min(kFirstBackoffMillis * std::pow(kBackoffGrowth, state.failures - 1),
                                    static_cast<double>(kLongestBackoff.count()));
    action.delay = Duration(std::lround(std::uniform_real_distribution(longest / 2, longest)(random_)));
  }
  return action;
}

std::string_view name_of(Pinning::Phase phase) {
  constexpr std::array<std::string_view, 3> kNames{"waiting", "dialling", "connected"};
  return kNames.at(static_cast<std::size_t>(phase));
}

}  // namespace baton::gateway
