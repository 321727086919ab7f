#include "journal/keeper.h"

#include <utility>

#include "base/log.h"
#include "journal/copies.h"

namespace baton::journal {

Keeper::Keeper(JournalOptions options)
    : options_(std::move(options)),
      directory_(options_.data_dir, DataDirectory::Access::kCreate),
      space_(directory_.root(), options_.min_free_disk) {}

Session& Keeper::open(Session::Events events) {
  close();
  // A crash's leftovers go first, since they may be what fills the disk. Later, a backup may be using
  // staging/.
  if (!staging_cleared_) {
    if (has_journal(directory_.root())) check_format(directory_.journal());
    directory_.clear_staging();
    staging_cleared_ = true;
  }
  return session_.emplace(directory_, space_, options_.log_retention, std::move(events));
}

bool Keeper::reclaim() {
  if (!session_) return false;
  if (const auto room = space_.room(); room && room->with_reserve(ReserveUse::kCheckpoint) < 0)
    withdraw_checkpoints();
  try {
    return session_->reclaimer().step();
  } catch (const std::exception& failure) {
    session_->fail(failure);
    return false;
  }
}

void Keeper::withdraw_checkpoints() {
  for (const auto& held : std::exchange(checkpoints_, {})) {
    const auto checkpoint = held.lock();
    if (!checkpoint) continue;
    log::warning("Giving up a checkpoint: the disk is full, and its files keep space from coming back");
    checkpoint->withdrawn = true;
    remove_tree(checkpoint->staged.path());
  }
}

void Keeper::limit_saved() {
  try {
    directory_.limit_saved(options_.saved_retention);
  } catch (const std::exception& failure) {
    log::warning("{}", failure.what());
  }
}

std::shared_ptr<HeldCheckpoint> Keeper::checkpoint() {
  if (!session_) throw Error("the journal is not open");
  auto checkpoint = std::make_shared<HeldCheckpoint>(directory_.stage("checkpoint"));
  try {
    session_->database().checkpoint(checkpoint->staged.path());
  } catch (const Damaged& finding) {
    session_->fail(finding);
    throw;
  }
  std::erase_if(checkpoints_, [](const auto& held) { return held.expired(); });
  checkpoints_.push_back(checkpoint);
  return checkpoint;
}

void Keeper::stage(std::uint64_t offset, std::string_view bytes) {
  auto incoming = std::move(incoming_);
  if (offset == 0) incoming = std::make_unique<Incoming>(directory_.stage("incoming"));
  const std::uint64_t expected = incoming ? incoming->sink.received() : 0;
  if (offset != expected) throw Error("checkpoint bytes came for offset {} instead of {}", offset, expected);
  if (const auto room = space_.room(); room && std::cmp_less(room->spare_bytes, bytes.size()))
    throw Error("the disk has no room for it beside the present journal");
  incoming->sink.write(bytes);
  incoming_ = std::move(incoming);
}

void Keeper::check_staged(const Marks& marks) {
  auto incoming = std::move(incoming_);
  if (!incoming) throw Error("no checkpoint was received");
  incoming->sink.finish();
  try {
    // The stream's checksums do not show what was already damaged on the sender's disk.
    verify_journal(incoming->staged.path(), Cancel{});
    edit_journal(incoming->staged.path(), [&](Recorder& recorder) {
      recorder.set_marks(marks);
      incoming->state = static_cast<const JournalState&>(recorder.state());
    });
  } catch (const Damaged& finding) {
    throw Error("the checkpoint is damaged ({}). Run `baton journal verify` on the live member",
                finding.what());
  }
  incoming_ = std::move(incoming);
}

void Keeper::swap_in_staged(const JournalState& replaced) {
  const auto incoming = std::move(incoming_);
  const bool merely_behind = replaced.journal_id == incoming->state.journal_id &&
                             incoming->state.common_prefix(replaced.history, replaced.last) == replaced.last;
  // A follower that keeps falling behind would fill saved/ with earlier states of the same log, and push out
  // the journal that had something to lose. On a disk that is short of space, one would hold producers back.
  const auto room = space_.room();
  const bool discard =
      (std::exchange(came_as_checkpoint_, true) || (room && is_short(*room))) && merely_behind;
  close();
  directory_.swap_in(incoming->staged.path(), replaced.empty() || discard ? "" : "replaced");
}

}  // namespace baton::journal
