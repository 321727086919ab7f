#include "quorum/lock_holder.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "quorum/eligibility.h"

namespace baton {
namespace {

// A record from before this member's version comes from a stale read or a restored ZooKeeper. It does not
// mean that another member has taken over.
bool is_earlier(const Record& record, const JournalState& state) {
  const Activation& theirs = record.activation;
  if (theirs.version.sequence >= sequence_of(state.marks.held)) return false;
  if (!record.serving()) return theirs.epoch < state.epoch();
  return record.journal_id == state.journal_id &&
         (theirs.member_id == state.marks.member_id ||
          std::ranges::count(state.history, theirs.version, &Activation::version) > 0);
}

}  // namespace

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

void LockHolder::step_down(StepDown step_down) {
  must_step_down_ = std::move(step_down);
  watch_.refresh();
}

void LockHolder::repair(Done done) {
  must_repair_ = std::move(done);
  watch_.refresh();
}

void LockHolder::on_view(const QuorumView& view) {
  if (writing_) return;
  const JournalState& state = claimant_.log.state();
  const bool ours = view.record && eligible(state, *view.record);
  if (!ours && view.record && !is_earlier(*view.record, state)) {
    const auto on_deposed = events_.on_deposed;
    return on_deposed(*view.record);
  }

  if (ours && must_repair_) std::exchange(must_repair_, nullptr)("");
  if (must_step_down_) {
    start_step_down(view);
  } else if (ours && must_advance_) {
    start_advance(view);
  } else if (must_repair_ && !must_advance_) {
    start_repair(view);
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
  const AdvanceOptions options{
      .cause = *must_advance_,
      .carried = events_.backups(),
      .already_won = claimant_.log.state().marks.pending == view.record->activation.version,
      .on_appended = events_.on_appended};
  advance_.emplace(claimant_, view, options, [this](const std::string& error) {
    after_write(error.empty());
    if (!error.empty()) return log::debug("The advance did not succeed: {}", error);
    lock_ = advance_->record().lock;
    must_advance_.reset();
    const auto on_advanced = events_.on_advanced;
    on_advanced(std::vector(advance_->record().carried.members));
  });
}

void LockHolder::start_step_down(const QuorumView& view) {
  writing_ = true;
  claimant_.quorum.claim(step_down_claim(claimant_, view, *must_step_down_),
                         lifetime_.guard([this](const ClaimResult& result) {
                           after_write(result.outcome == ClaimOutcome::kWon);
                         }));
}

// Only this member and the backups that it waits for hold its version, so naming that again makes nobody
// eligible who lacks a write.
void LockHolder::start_repair(const QuorumView& view) {
  writing_ = true;
  const JournalState& state = claimant_.log.state();
  lock_ = fresh_name(claimant_);
  const Record record{.journal_id = state.journal_id,
                      .activation = state.history.back(),
                      .lock = lock_,
                      .incarnation = view.record ? view.record->incarnation : fresh_name(claimant_),
                      .site = claimant_.site};
  claimant_.quorum.claim({view, record, claimant_.self}, lifetime_.guard([this](const ClaimResult& result) {
    const bool won = result.outcome == ClaimOutcome::kWon;
    after_write(won);
    // A success is reported once the record has been read back.
    if (won || !must_repair_) return;
    std::exchange(must_repair_, nullptr)(result.error + ". `baton quorum show` says how the record stands");
  }));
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
