#include "quorum/advance.h"

#include <algorithm>
#include <utility>

#include "base/assert.h"
#include "journal/header_row.h"
#include "quorum/eligibility.h"

namespace baton {

std::string fresh_name(const Claimant& claimant) { return Uuid{claimant.random(), claimant.random()}.text(); }

Advance::Advance(Claimant claimant, QuorumView view, AdvanceOptions options, Done done)
    : claimant_(std::move(claimant)),
      view_(std::move(view)),
      options_(std::move(options)),
      done_(std::move(done)) {
  const JournalState& state = claimant_.log.state();
  const std::optional<Record>& current = view_.record;
  BATON_ASSERT(overrides() || (current ? eligible(state, *current) : !state.marks.in_group));
  if (options_.already_won) {
    BATON_ASSERT(state.marks.pending == current->activation.version);
    record_ = *current;
    store_held();
    return;
  }

  record_.journal_id = state.journal_id;
  record_.activation = {
      {}, state.marks.member_id, claimant_.self.name, claimant_.loop.wall_time(), options_.cause,
      {}, next_epoch()};
  record_.lock = options_.cause == Cause::kForced ? "" : fresh_name(claimant_);
  record_.incarnation = current ? current->incarnation : fresh_name(claimant_);
  record_.site = current && claimant_.site.empty() ? current->site : claimant_.site;
  if (!options_.carried.empty()) record_.carried = {current->activation.version, options_.carried};

  if (current && eligible(state, *current) && state.marks.held != current->activation.version) {
    // The journal is eligible by its `pending`, or was carried. The record's version must be stored as `held`
    // first. Otherwise the new `pending` would overwrite the only sign that an earlier claim won, or a stale
    // read of the version before could later overwrite the new `pending`.
    Marks marks = state.marks.holding(current->activation.version);
    if (sequence_of(state.marks.pending) > marks.held->sequence) marks.pending = state.marks.pending;
    claimant_.log.store(marks, lifetime_.guard([this] { store_pending(); }));
  } else {
    store_pending();
  }
}

Epoch Advance::next_epoch() const {
  if (options_.promotion) return *options_.promotion;
  const JournalState& state = claimant_.log.state();
  if ((state.empty() ? options_.new_journal_level : state.feature_level()) < FeatureLevel::k2) return {};
  const Epoch known = std::max(view_.record ? view_.record->activation.epoch : Epoch{}, state.epoch());
  return claimant_.site.empty() || known.site == claimant_.site ? known
                                                                : Epoch{known.number + 1, claimant_.site};
}

Sequence Advance::next_sequence() const {
  Sequence highest = view_.record ? view_.record->activation.version.sequence : Sequence{};
  if (overrides()) {
    // A restored, rejoined or standby journal has no `held`, but its history knows how far the group had
    // come.
    const JournalState& state = claimant_.log.state();
    highest = std::max(highest, sequence_of(state.marks.held));
    if (!state.history.empty()) highest = std::max(highest, state.history.back().version.sequence);
  }
  return next(highest);
}

void Advance::store_pending() {
  Marks marks = claimant_.log.state().marks;
  const Sequence sequence = next_sequence();
  // A stored `pending` for this sequence or a later one is reused. An earlier claim with its token may still
  // reach ZooKeeper, and then only that token makes this journal eligible.
  if (sequence_of(marks.pending) < sequence) marks.pending = Version{sequence, claimant_.random()};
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
  if (state.empty()) changes.put(HeaderRow::kKey, HeaderRow{options_.new_journal_level}.encode());
  const auto entry = std::make_shared<const Entry>(Entry{opens.time, opens, std::move(changes)});
  claimant_.log.store_and_append(state.marks.holding(opens.version), entry,
                                 lifetime_.guard([this] { finish(""); }));
  if (options_.on_appended) options_.on_appended(entry);
}

void Advance::finish(const std::string& error) { std::exchange(done_, nullptr)(error); }

}  // namespace baton
