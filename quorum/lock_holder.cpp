#include "quorum/lock_holder.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "quorum/eligibility.h"

namespace baton {

LockHolder::LockHolder(Claimant claimant, std::string lock, Events events)
    : claimant_(std::move(claimant)),
      lock_(std::move(lock)),
      events_(std::move(events)),
      watch_(claimant_.loop, claimant_.quorum, [this](const QuorumView& view) { on_view(view); }) {}

LockHolder::~LockHolder() { claimant_.quorum.release(lock_); }

void LockHolder::advance(Cause cause) {
  must_advance_ = cause;
  watch_.refresh();
}

void LockHolder::on_view(const QuorumView& view) {
  if (writing_) return;
  const JournalState& state = claimant_.log.state();
  const bool ours = view.record && eligible(state, *view.record);
  if (!ours && view.record) {
    const Activation& theirs = view.record->activation;
    // A record that this log knows as an earlier version comes from a stale read or a restored ZooKeeper. It
    // does not mean that another member has taken over.
    const bool older = view.record->journal_id == state.journal_id &&
                       theirs.version.sequence < sequence_of(state.marks.held) &&
                       (theirs.member_id == state.marks.member_id ||
                        std::any_of(
                            state.history.begin(), state.history.end(),
                            [&](const Activation& past) { return past.version == theirs.version; }));
    if (!older) {
      const auto on_deposed = events_.on_deposed;
      return on_deposed(*view.record);
    }
  }

  if (ours && must_advance_) {
    start_advance(view);
  } else if (ours && !view.holder) {
    retake_lock(view);
  } else if (!ours) {
    retry_ = claimant_.loop.after(1s, [this] { watch_.refresh(); });
  }
  if (std::exchange(record_lost_, !ours) != !ours) {
    const Task on_change = events_.on_change;
    on_change();
  }
}

void LockHolder::start_advance(const QuorumView& view) {
  writing_ = true;
  advance_.emplace(claimant_, view, *must_advance_, [this](const std::string& error) {
    after_write(error.empty());
    if (!error.empty()) return log::debug("The advance did not succeed: {}", error);
    lock_ = advance_->lock();
    must_advance_.reset();
    const Task on_advanced = events_.on_advanced;
    on_advanced();
  });
}

void LockHolder::retake_lock(const QuorumView& view) {
  writing_ = true;
  Record record = *view.record;
  record.lock = lock_ = fresh_name(claimant_);
  claimant_.quorum.claim({view, record, claimant_.self}, lifetime_.guard([this](const ClaimResult& result) {
    const bool won = result.outcome == ClaimOutcome::kWon;
    if (won) log::info("Took the lock again after losing the ZooKeeper session that held it.");
    after_write(won);
  }));
}

void LockHolder::after_write(bool won) {
  retry_ = claimant_.loop.after(won ? 0ms : kRetryDelay, [this] {
    writing_ = false;
    watch_.restart();
  });
}

}  // namespace baton
