#include "journal/directory_manager.h"

#include <system_error>
#include <utility>

#include "base/log.h"

namespace baton::journal {

DirectoryManager::DirectoryManager(JournalOptions options)
    : options_(std::move(options)),
      directory_(options_.data_dir, DataDirectory::Access::kCreate),
      space_(directory_.root(), options_.min_free_disk) {}

OpenDatabase& DirectoryManager::open(OpenDatabase::Events events) {
  close();
  // What a crash left in staging/ is removed first, since it may be what fills the disk. That happens only at
  // the first opening, because a backup may be using staging/ later.
  if (!staging_cleared_) {
    if (has_journal(directory_.root())) check_format(directory_.journal());
    directory_.clear_staging();
    staging_cleared_ = true;
  }
  return open_.emplace(directory_, space_, options_.log_retention, std::move(events));
}

bool DirectoryManager::reclaim() {
  if (!open_) return false;
  if (const auto room = space_.room(); room && room->with_reserve(ReserveUse::kCheckpoint) < 0)
    withdraw_checkpoints();
  try {
    return open_->reclaimer().step();
  } catch (const std::exception& failure) {
    open_->fail(failure);
    return false;
  }
}

void DirectoryManager::withdraw_checkpoints() {
  for (const auto& held : std::exchange(checkpoints_, {})) {
    const auto checkpoint = held.lock();
    if (!checkpoint) continue;
    log::warning("Giving up a checkpoint: the disk is full, and its files keep space from coming back");
    checkpoint->withdrawn = true;
    remove_tree(checkpoint->staged.path());
  }
  std::error_code unreadable;
  for (const auto& staged : std::filesystem::directory_iterator(staging_path(directory_.root()), unreadable))
    if (is_snapshot_path(directory_.root(), staged.path())) remove_tree(staged.path());
}

void DirectoryManager::limit_saved() {
  try {
    directory_.limit_saved(options_.saved_retention);
  } catch (const std::exception& failure) {
    log::warning("{}", failure.what());
  }
}

std::shared_ptr<LocalCheckpoint> DirectoryManager::checkpoint() {
  if (!open_) throw Error("the journal is not open");
  auto checkpoint = std::make_shared<LocalCheckpoint>(directory_.stage("checkpoint"));
  try {
    open_->database().checkpoint(checkpoint->staged.path());
  } catch (const Damaged& finding) {
    open_->fail(finding);
    throw;
  }
  std::erase_if(checkpoints_, [](const auto& held) { return held.expired(); });
  checkpoints_.push_back(checkpoint);
  return checkpoint;
}

void DirectoryManager::stage(std::uint64_t offset, std::string_view bytes) {
  auto incoming = std::move(incoming_);
  if (offset == 0) incoming = std::make_unique<IncomingCheckpoint>(directory_.stage("incoming"));
  const std::uint64_t expected = incoming ? incoming->received() : 0;
  if (offset != expected) throw Error("checkpoint bytes came for offset {} instead of {}", offset, expected);
  if (const auto room = space_.room(); room && std::cmp_less(room->spare_bytes, bytes.size()))
    throw Error("the disk has no room for it beside the present journal");
  incoming->write(bytes);
  incoming_ = std::move(incoming);
}

void DirectoryManager::check_staged(const Marks& marks) {
  auto incoming = std::move(incoming_);
  if (!incoming) throw Error("no checkpoint was received");
  incoming->finish(marks);
  incoming_ = std::move(incoming);
}

void DirectoryManager::swap_in_staged(const JournalState& replaced) {
  const auto incoming = std::move(incoming_);
  // A replaced journal that was only behind has nothing that the checkpoint lacks. It is not saved if it came
  // as a checkpoint itself, because a follower that keeps falling behind would push more valuable journals
  // out of saved/. Nor is it saved on a disk that is short of space, where it would hold producers back.
  const auto room = space_.room();
  const SavedPrefix prefix = incoming->common_prefix(replaced);
  const bool discard = (std::exchange(came_as_checkpoint_, true) || (room && is_short(*room))) &&
                       prefix.index == replaced.last;
  close();
  if (replaced.empty() || discard) return directory_.swap_in(incoming->path(), "");
  directory_.swap_in(incoming->path(), "replaced", prefix);
}

}  // namespace baton::journal
