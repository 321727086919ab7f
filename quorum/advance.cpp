#include "quorum/advance.h"

#include <algorithm>
#include <utility>

#include "base/assert.h"
#include "journal/header_row.h"
#include "quorum/eligibility.h"

namespace baton {

std::string fresh_name(const Claimant& claimant) { return Uuid{claimant.random(), claimant.random()}.text(); }

Advance::Advance(Claimant claimant, QuorumView view, Cause cause, Done done, FeatureLevel new_journal_level)
    : claimant_(std::move(claimant)),
      view_(std::move(view)),
      done_(std::move(done)),
      new_journal_level_(new_journal_level) {
  const JournalState& state = claimant_.log.state();
  const bool forced = cause == Cause::kForced;
  BATON_ASSERT(forced || (view_.record ? eligible(state, *view_.record) : !state.marks.in_group));

  record_.journal_id = state.journal_id;
  record_.activation = {{}, state.marks.member_id, claimant_.self.name, claimant_.loop.wall_time(), cause};
  record_.lock = forced ? "" : fresh_name(claimant_);
  record_.incarnation = view_.record ? view_.record->incarnation : fresh_name(claimant_);

  if (view_.record && state.marks.pending == view_.record->activation.version) {
    // An earlier claim of ours won, and only `pending` says so. It must be stored as `held` first, or the new
    // `pending` would overwrite it and leave this journal ineligible.
    claimant_.log.store(state.marks.holding(*state.marks.pending),
                        lifetime_.guard([this] { store_pending(); }));
  } else {
    store_pending();
  }
}

Sequence Advance::next_sequence() const {
  Sequence highest = view_.record ? view_.record->activation.version.sequence : Sequence{};
  if (record_.activation.cause == Cause::kForced) {
    // A restored or rejoined journal has no `held`, but its history knows how far the group had come.
    const JournalState& state = claimant_.log.state();
    highest = std::max(highest, sequence_of(state.marks.held));
    if (!state.history.empty()) highest = std::max(highest, state.history.back().version.sequence);
  }
  return next(highest);
}

void Advance::store_pending() {
  Marks marks = claimant_.log.state().marks;
  const Sequence sequence = next_sequence();
  // A stored `pending` for this sequence is reused. An earlier claim with its token may still reach
  // ZooKeeper, and then only that token makes this journal eligible.
  if (sequence_of(marks.pending) != sequence) marks.pending = Version{sequence, claimant_.random()};
  record_.activation.version = *marks.pending;
  claimant_.log.store(marks, lifetime_.guard([this] { claim(); }));
}

void Advance::claim() {
  claimant_.quorum.claim({view_, record_, claimant_.self}, lifetime_.guard([this](const ClaimResult& result) {
    if (result.outcome == ClaimOutcome::kWon) return store_held();
    finish(result.error.empty() ? "the record changed meanwhile" : result.error);
  }));
}

void Advance::store_held() {
  const JournalState& state = claimant_.log.state();
  Activation opens = record_.activation;
  opens.first_index = state.last + 1;
  Changes changes;
  if (state.empty()) changes.put(HeaderRow::kKey, HeaderRow{new_journal_level_}.encode());
  claimant_.log.store_and_append(state.marks.holding(opens.version),
                                 std::make_shared<const Entry>(Entry{opens.time, opens, std::move(changes)}),
                                 lifetime_.guard([this] { finish(""); }));
}

void Advance::finish(const std::string& error) { std::exchange(done_, nullptr)(error); }

}  // namespace baton
