#include "quorum/step_down.h"

#include <algorithm>

#include "base/assert.h"

namespace baton {

Claim step_down_claim(const Claimant& claimant, const QuorumView& view, const StepDown& step_down) {
  BATON_ASSERT(!claimant.site.empty() && step_down.role != SiteRole::kServing);
  const JournalState& state = claimant.log.state();
  Record before =
      view.record.value_or(Record{.journal_id = state.journal_id, .incarnation = fresh_name(claimant)});
  if (step_down.starts_afresh) {
    before.activation.epoch = before.met_epoch = {};
    before.demotion.reset();
  }
  // A sequence that is not below this member's own shows later that none of its claims is still on its way.
  const Sequence sequence = std::max({next(before.activation.version.sequence), sequence_of(state.marks.held),
                                      sequence_of(state.marks.pending)});
  const Record record{.journal_id = before.journal_id,
                      .activation = {.version = {sequence, claimant.random()},
                                     .member_id = state.marks.member_id,
                                     .member_name = claimant.self.name,
                                     .time = claimant.loop.wall_time(),
                                     .cause = Cause::kSteppedDown,
                                     .epoch = std::max(before.activation.epoch, step_down.refused)},
                      .incarnation = before.incarnation,
                      .site = claimant.site,
                      .role = step_down.role,
                      .demotion = step_down.demotion ? step_down.demotion : before.demotion,
                      .met_epoch = std::max(before.met_epoch, step_down.met_epoch)};
  return {view, record, claimant.self};
}

}  // namespace baton
