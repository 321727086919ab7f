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
    : seats_(dispatchers), pins_(std::move(pins)), random_(seed) {
  BATON_ASSERT(pins_.size() == 1 || pins_.size() == dispatchers, "{} pins", pins_.size());
}

Pinning::Actions Pinning::start(Instant now) {
  // The pins that we were given may not be committed yet.
  ++unstored_;
  Actions actions{StorePins{}};
  for (std::size_t scout = 0; scout < pins_.size(); ++scout) look_again(scout, now, actions);
  return actions;
}

Pinning::Actions Pinning::on_connected(std::size_t dispatcher, const net::Identity& receiver, Instant now,
                                       const std::optional<Position>& position) {
  Seat& seat = seats_.at(dispatcher);
  BATON_ASSERT(seat.phase == Phase::kDialling);
  const bool passed_a_copy = seat.met_copy_at && !seat.dialled_any_copy;
  seat = {.phase = Phase::kConnected, .receiver = receiver, .failures = seat.failures, .since = now};
  if (dispatcher != scout_of(dispatcher)) return {};

  Actions actions;
  const std::optional<Pin>& old = pins_.at(dispatcher);
  const bool has_copy = old && old->journal_id == receiver.journal_id && (old->has_copy || passed_a_copy);
  const Pin reached{receiver.journal_id, receiver.member_id, receiver.name, position, has_copy};
  if (std::exchange(pins_.at(dispatcher), reached) != reached) {
    ++unstored_;
    actions.emplace_back(StorePins{});
  }
  for (std::size_t other = 0; other < seats_.size(); ++other) {
    if (other != dispatcher && scout_of(other) == dispatcher) actions.emplace_back(dial(other, now));
  }
  return actions;
}

Pinning::Actions Pinning::on_failed(std::size_t dispatcher, const std::string& cause,
                                    const std::optional<net::Identity>& met, Instant now) {
  Seat& seat = seats_.at(dispatcher);
  BATON_ASSERT(seat.phase == Phase::kDialling);
  seat.problem = cause;
  ++seat.failures;
  if (met && std::ranges::count(seat.met, met->member_id, &net::Identity::member_id) == 0) {
    if (seat.met.size() == kMaxMet) seat.met.erase(seat.met.begin());
    seat.met.push_back(*met);
  }
  Actions actions;
  // Another member of the pinned group may have taken over. Any other holder of the journal's ID is a copy.
  const std::optional<net::Identity>& pinned = seats_.at(scout_of(dispatcher)).receiver;
  if (met && pinned && met->journal_id == pinned->journal_id && met->member_id != pinned->member_id &&
      (met->group.empty() || met->group != pinned->group))
    note_copy(dispatcher, actions);
  actions.emplace_back(dial(dispatcher, now));
  return actions;
}

Pinning::Actions Pinning::on_met_copy(std::size_t dispatcher, const net::Identity& met, bool batches_in_doubt,
                                      Instant now) {
  Seat& seat = seats_.at(dispatcher);
  Actions actions;
  if (dispatcher == scout_of(dispatcher)) {
    if (!seat.met_copy_at) seat.met_copy_at = now;
    seat.copy_will_do =
        !batches_in_doubt && !pin_of(dispatcher)->has_copy && now - *seat.met_copy_at >= kWaitBeforeCopy;
  } else {
    note_copy(dispatcher, actions);
  }
  const std::string cause = "it reached " + net::describe(met) + ", which is another copy of that journal";
  std::ranges::move(on_failed(dispatcher, cause, met, now), std::back_inserter(actions));
  return actions;
}

void Pinning::note_copy(std::size_t dispatcher, Actions& actions) {
  if (std::exchange(pins_.at(scout_of(dispatcher))->has_copy, true)) return;
  ++unstored_;
  actions.emplace_back(StorePins{});
}

void Pinning::on_position(std::size_t dispatcher, const Position& position) {
  std::optional<Position>& known = pins_.at(scout_of(dispatcher))->position;
  if (!known || known->index < position.index) known = position;
}

Pinning::Actions Pinning::on_lost(std::size_t dispatcher, const std::string& cause, Instant now) {
  BATON_ASSERT(seats_.at(dispatcher).phase == Phase::kConnected);
  const std::size_t scout = scout_of(dispatcher);
  Seat& seat = seats_.at(scout);
  // A receiver that takes links and then drops them must not be dialled in a tight loop.
  seat.failures = now - seat.since < kLongestBackoff ? seat.failures + 1 : 0;
  seat.problem = cause;
  Actions actions;
  look_again(scout, now, actions);
  return actions;
}

Pinning::Actions Pinning::reconnect(Instant now) {
  for (Seat& seat : seats_) seat.failures = 0;
  return start(now);
}

Pinning::Actions Pinning::repin(Instant now) {
  std::ranges::fill(pins_, std::nullopt);
  for (Seat& seat : seats_) seat = {.phase = seat.phase};
  return start(now);
}

void Pinning::set_repin_after(Duration repin_after, Instant now) {
  if (std::exchange(repin_after_, repin_after) != repin_after) repin_counts_from_ = now;
}

void Pinning::look_again(std::size_t scout, Instant now, Actions& actions) {
  for (std::size_t dispatcher = 0; dispatcher < seats_.size(); ++dispatcher) {
    if (scout_of(dispatcher) != scout) continue;
    Seat& seat = seats_[dispatcher];
    if (seat.phase != Phase::kWaiting) actions.emplace_back(Disconnect{dispatcher});
    seat =
        dispatcher == scout ? Seat{.problem = seat.problem, .failures = seat.failures, .since = now} : Seat{};
  }
  actions.emplace_back(dial(scout, now));
}

Pinning::Dial Pinning::dial(std::size_t dispatcher, Instant now) {
  Seat& seat = seats_.at(dispatcher);
  seat.phase = Phase::kDialling;
  Dial action{dispatcher};

  const auto& pin = pin_of(dispatcher);
  if (dispatcher != scout_of(dispatcher)) {
    action.expected = {.member_id = pin->member_id, .journal_id = pin->journal_id};
    action.only_copy = pin;
  } else if (pin &&
             (repin_after_ == 0s || elapsed(std::max(seat.since, repin_counts_from_), now) < repin_after_)) {
    action.expected = {.journal_id = pin->journal_id};
    if (!seat.copy_will_do) action.only_copy = pin;
  }
  seat.dialled_any_copy = !action.only_copy;

  if (seat.failures > 0) {
    // The jitter keeps dispatchers from stepping through a round robin in time with one another.
    const double longest = std::min(kFirstBackoffMillis * std::pow(kBackoffGrowth, seat.failures - 1),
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
