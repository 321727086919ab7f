#include "journal/keeper.h"

#include <system_error>
#include <utility>

#include "base/log.h"
#include "journal/copies.h"

namespace baton::journal {

Keeper::Keeper(JournalOptions options)
    : options_(std::move(options)), directory_(options_.data_dir, DataDirectory::Access::kCreate) {}

DiskSpace Keeper::disk_space() const {
  std::error_code error;
  const auto space = std::filesystem::space(directory_.root(), error);
  if (error) return {};
  return {space.capacity, space.available, bytes_under(directory_.root() / "journal")};
}

Session& Keeper::open(Session::Events events) {
  close();
  // A crash's leftovers go first, since they may be what fills the disk. Later, a backup may be using
  // staging/.
  if (!staging_cleared_) {
    if (has_journal(directory_.root())) check_format(directory_.journal());
    directory_.clear_staging();
    staging_cleared_ = true;
  }
  return session_.emplace(directory_, options_.log_retention, std::move(events));
}

void Keeper::tidy() {
  if (!session_) return;
  try {
    session_->database().reclaim();
  } catch (const std::exception& failure) {
    session_->fail(failure);
  }
  try {
    directory_.limit_saved(options_.saved_retention);
  } catch (const std::exception& failure) {
    log::warning("{}", failure.what());
  }
}

std::shared_ptr<StagedDirectory> Keeper::checkpoint() {
  if (!session_) throw Error("the journal is not open");
  auto staged = std::make_shared<StagedDirectory>(directory_.stage("checkpoint"));
  try {
    session_->database().checkpoint(staged->path());
  } catch (const Damaged& finding) {
    session_->fail(finding);
    throw;
  }
  return staged;
}

void Keeper::stage(std::uint64_t offset, std::string_view bytes) {
  auto incoming = std::move(incoming_);
  if (offset == 0) incoming = std::make_unique<Incoming>(directory_.stage("incoming"));
  const std::uint64_t expected = incoming ? incoming->sink.received() : 0;
  if (offset != expected) throw Error("checkpoint bytes came for offset {} instead of {}", offset, expected);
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
  // A follower that keeps falling behind would fill saved/ with earlier states of the same log, and push out
  // the journal that had something to lose.
  const bool merely_behind = std::exchange(came_as_checkpoint_, true) &&
                             replaced.journal_id == incoming->state.journal_id &&
                             incoming->state.common_prefix(replaced.history, replaced.last) == replaced.last;
  close();
  directory_.swap_in(incoming->staged.path(), replaced.empty() || merely_behind ? "" : "replaced");
}

}  // namespace baton::journal
