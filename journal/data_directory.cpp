#include "journal/data_directory.h"

#include <fcntl.h>
#include <sys/file.h>

#include <charconv>
#include <thread>

#include "base/ids.h"
#include "base/log.h"
#include "base/text.h"
#include "base/time.h"
#include "journal/saved.h"
#include "journal/spare_files.h"

namespace baton::journal {
namespace {

constexpr std::string_view kFormatPrefix = "baton journal format ";
constexpr auto kWaitForReaders = 5s;
constexpr int kMaxSavedItems = 1000;

constexpr const char* kFormatFile = "FORMAT";
// The dot keeps a draft that a crash has left out of checkpoints and backups.
constexpr const char* kFormatDraft = ".FORMAT.next";
// The new journal brings this file, and hands it to the old one once the swap is certain. So a crash can
// neither lose the prefix, nor leave one in a journal that stays in use.
constexpr const char* kPrefixOfReplaced = ".PREFIX.replaced";
constexpr const char* kDamageFile = "DAMAGED";
constexpr const char* kCurrentJournal = "journal";
constexpr const char* kNextJournal = "journal.next";
constexpr std::string_view kSnapshotPrefix = "snapshot-";

constexpr std::string_view kDamagedWords = " is damaged (";

}  // namespace

bool tells_of_damage(std::string_view message) {
  return message.find(kDamagedWords) != std::string_view::npos;
}

bool has_journal(const Path& data_dir) {
  return !names_in(data_dir / kCurrentJournal).empty() || !names_in(data_dir / kNextJournal).empty();
}

Path lock_path(const Path& data_dir) { return data_dir / "lock"; }
Path staging_path(const Path& data_dir) { return data_dir / "staging"; }

Path new_snapshot_path(const Path& data_dir) {
  return staging_path(std::filesystem::absolute(data_dir)) /
         fmt::format("{}{}", kSnapshotPrefix, random_number());
}

bool is_snapshot_path(const Path& data_dir, const Path& path) {
  return path.filename().string().starts_with(kSnapshotPrefix) &&
         path.lexically_normal().parent_path() ==
             staging_path(std::filesystem::absolute(data_dir)).lexically_normal();
}

void write_format(const Path& directory, FeatureLevel level) {
  write_file(directory / kFormatDraft, fmt::format("{}{}\n", kFormatPrefix, number(level)));
  move_path(directory / kFormatDraft, directory / kFormatFile);
}

FeatureLevel check_format(const Path& directory) {
  const Path path = directory / kFormatFile;
  if (!std::filesystem::exists(path)) throw Damaged("{} is missing", path.string());
  const std::string text = File::open(path).read(100);
  std::uint32_t format = 0;
  if (text.starts_with(kFormatPrefix)) {
    std::from_chars(text.data() + kFormatPrefix.size(), text.data() + text.size(), format);
  }
  if (format < 1) throw Damaged("{} names no format", path.string());
  if (format > number(kHighestFeatureLevel)) {
    throw Error(
        "{} is in format {}, and this version of Baton reads up to format {}. Nothing was changed. Use the "
        "newer version that wrote it",
        directory.string(), format, number(kHighestFeatureLevel));
  }
  return static_cast<FeatureLevel>(format);
}

DataDirectory::DataDirectory(const Path& root, Access access)
    : root_(std::filesystem::absolute(root).lexically_normal()) {
  if (!root_.has_filename()) root_ = root_.parent_path();
  if (access == Access::kCreate) make_directory(root_);
  if (access != Access::kCreate && !has_journal(root_))
    throw Error("there is no journal in {}", root_.string());
  lock(access);
}

void DataDirectory::lock(Access access) {
  const Path path = lock_path(root_);
  // A member creates the lock file first of all, so without that file no member runs here.
  if (access == Access::kRead && !std::filesystem::exists(path)) return;
  lock_.emplace(path, access == Access::kRead ? O_RDONLY : O_RDWR | O_CREAT);
  const auto deadline = std::chrono::steady_clock::now() + kWaitForReaders;
  while (!lock_->try_lock(access == Access::kRead ? LOCK_SH : LOCK_EX)) {
    // A monitor's `baton journal age` should not make a start fail.
    const bool only_readers = File::open(path).try_lock(LOCK_SH);
    if (!only_readers || std::chrono::steady_clock::now() > deadline) {
      throw InUse("the data directory {} is in use by another Baton process", root_.string());
    }
    std::this_thread::sleep_for(20ms);
  }
}

Path DataDirectory::journal() const {
  return root_ / (std::filesystem::exists(root_ / kNextJournal) ? kNextJournal : kCurrentJournal);
}

void DataDirectory::finish_swap() {
  if (std::filesystem::exists(root_ / kNextJournal)) complete_swap("replaced");
}

void DataDirectory::clear_staging() { remove_tree(staging_path(root_)); }

Path DataDirectory::stage(std::string_view purpose) {
  make_directory(staging_path(root_));
  Path path = staging_path(root_) / fmt::format("{}-{}", purpose, ++staged_count_);
  remove_tree(path);
  return path;
}

void DataDirectory::swap_in(const Path& staged, std::string_view save_as,
                            const std::optional<SavedPrefix>& prefix) {
  finish_swap();
  if (prefix) {
    write_prefix(staged / kPrefixOfReplaced, *prefix);
    sync_path(staged);
  }
  move_path(staged, root_ / kNextJournal);  // From this rename on, a start finishes the swap.
  complete_swap(save_as);
}

void DataDirectory::complete_swap(std::string_view save_as) {
  const Path current = root_ / kCurrentJournal;
  if (names_in(current).empty()) {
    remove_tree(current);
  } else if (save_as.empty()) {
    // Moved before it is removed, or a crash would leave half a journal for the next start to save.
    const StagedDirectory unwanted(stage("unwanted"));
    move_path(current, unwanted.path());
  } else {
    SpareFiles(current).free_all();  // They would count against the limit of saved/.
    const Path prefix = root_ / kNextJournal / kPrefixOfReplaced;
    if (std::filesystem::exists(prefix)) move_path(prefix, current / kPrefixFile);
    log::warning("the {} journal is kept in {}", save_as, save(current, save_as).string());
  }
  move_path(root_ / kNextJournal, current);
}

Path DataDirectory::save(const Path& path, std::string_view kind) {
  Path target = next_saved_path(root_, kind);
  make_directory(target.parent_path());
  move_path(path, target);
  return target;
}

void DataDirectory::limit_saved(std::uint64_t max_bytes) {
  const auto items = list_saved(root_);
  std::uint64_t total = 0;
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    total += bytes_under(item->path);
    if (item == items.rbegin() || (total <= max_bytes && item - items.rbegin() < kMaxSavedItems)) continue;
    log::info("removing {}, to keep saved/ within {} and {} items", item->path.string(),
              format_bytes(max_bytes), kMaxSavedItems);
    remove_tree(item->path);
  }
}

void DataDirectory::note_damage(std::string_view finding) {
  try {
    write_file(journal() / kDamageFile, fmt::format("{}\n", finding));
  } catch (const std::exception& failure) {
    log::warning("{}", failure.what());
  }
}

bool DataDirectory::damage_noted() const { return std::filesystem::exists(journal() / kDamageFile); }
void DataDirectory::forget_damage() { remove_tree(journal() / kDamageFile); }

std::string DataDirectory::explain(const std::exception& failure) const {
  if (dynamic_cast<const Damaged*>(&failure) == nullptr) return failure.what();
  return fmt::format(
      "the journal in {}{}{}). To rebuild it from its peer, stop this member, run `baton journal rejoin` and "
      "start it again. Without a peer, restore a backup",
      root_.string(), kDamagedWords, failure.what());
}

std::string DataDirectory::failure_of(const std::function<void()>& work) const {
  try {
    work();
    return {};
  } catch (const std::exception& failure) {
    return explain(failure);
  }
}

}  // namespace baton::journal
