#include "journal/body_files.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

#include "base/parse.h"

namespace baton::journal {

std::string BodyFile::name() const { return fmt::format("{:06}-{:06}.body", number, serial); }

std::optional<BodyFile> BodyFile::parse(std::string_view name) {
  const auto parts = split(name.substr(0, name.find('.')), '-');
  if (parts.size() != 2) return std::nullopt;
  const BodyFile file{parse_number(parts[0]).value_or(0), parse_number(parts[1]).value_or(0)};
  return file.name() == name ? std::optional(file) : std::nullopt;
}

BodyFiles::BodyFiles(Path directory) : directory_(std::move(directory)), spares_(directory_) {
  for (const std::string& name : names_in(directory_)) {
    const auto file = BodyFile::parse(name);
    if (!file) continue;
    files_.insert(*file);
    last_serial_ = std::max(last_serial_, file->serial);
  }
}

BodyFiles::Extent BodyFiles::append(std::string_view head, std::string_view rest) {
  const std::lock_guard lock(mutex_);
  if (open_ && open_->full) sync_open_file();
  if (!open_) start_file();
  Open& open = open_.value();
  const Extent extent{open.name, open.bytes};
  if (!first_unsettled_) first_unsettled_ = extent.file;
  open.unsynced = true;
  open.file.write(head);
  open.file.write(rest);
  open.bytes += head.size() + rest.size();
  open.appended_at = std::chrono::steady_clock::now();
  if (open.bytes >= kFullFileBytes) end_open_file();
  return extent;
}

void BodyFiles::start_file() {
  const BodyFile name{last_serial_ + 1, last_serial_ + 1};
  const bool reused = spares_.take(path_of(name));
  open_.emplace(Open{name, File(path_of(name), reused ? O_WRONLY : O_WRONLY | O_CREAT | O_EXCL), reused});
  files_.insert(name);
  ++last_serial_;
}

void BodyFiles::end_open_file() {
  Open& open = open_.value();
  // What is left of a spare file's old bodies would count as dead space, and travel with checkpoints.
  if (!std::exchange(open.full, true) && open.reused) open.file.truncate(open.bytes);
}

void BodyFiles::sync() {
  const std::lock_guard lock(mutex_);
  if (open_) sync_open_file();
}

void BodyFiles::sync_open_file() {
  Open& open = open_.value();
  if (open.unsynced) open.file.sync_data();
  if (!open.name_synced) sync_path(directory_);
  open.unsynced = false;
  open.name_synced = true;
  if (open.full) open_.reset();
}

void BodyFiles::on_rows_written() {
  const std::lock_guard lock(mutex_);
  first_unsettled_.reset();
}

std::optional<BodyFile> BodyFiles::next_settled(BodyFile after) const {
  const std::lock_guard lock(mutex_);
  const auto is_settled = [this](auto file) {
    return file != files_.end() && (!open_ || *file < open_->name) &&
           (!first_unsettled_ || *file < *first_unsettled_);
  };
  if (const auto next = files_.upper_bound(after); is_settled(next)) return *next;
  return is_settled(files_.begin()) ? std::optional(*files_.begin()) : std::nullopt;
}

std::size_t BodyFiles::count() const {
  const std::lock_guard lock(mutex_);
  return files_.size();
}

std::optional<BodyFile> BodyFiles::idle_file(Duration idle) const {
  const std::lock_guard lock(mutex_);
  if (!open_ || first_unsettled_ || elapsed(open_->appended_at, std::chrono::steady_clock::now()) < idle)
    return std::nullopt;
  return open_->name;
}

// Only the writer syncs, so that it is the one to learn of a failure.
void BodyFiles::close_open_file() {
  const std::lock_guard lock(mutex_);
  if (open_) end_open_file();
  if (open_ && !open_->unsynced) open_.reset();
}

BodyFile BodyFiles::add_successor(BodyFile file) {
  const std::lock_guard lock(mutex_);
  return *files_.insert({file.number, ++last_serial_}).first;
}

void BodyFiles::remove(BodyFile file) {
  remove_tree(path_of(file));
  const std::lock_guard lock(mutex_);
  files_.erase(file);
}

void BodyFiles::retire(BodyFile file) {
  spares_.add(path_of(file));
  const std::lock_guard lock(mutex_);
  files_.erase(file);
}

void BodyFiles::link_into(const Path& directory) {
  std::unique_lock lock(mutex_);
  const std::set<BodyFile> files = files_;
  lock.unlock();
  // A file must not grow while a checkpoint of it is being sent.
  close_open_file();
  for (const BodyFile file : files) {
    std::error_code error;
    std::filesystem::create_hard_link(path_of(file), directory / file.name(), error);
    if (!error) continue;
    // As RocksDB does for its tables, on a file system without hard links.
    std::filesystem::copy_file(path_of(file), directory / file.name());
    sync_path(directory / file.name());
  }
  if (!files.empty()) sync_path(directory);
}

}  // namespace baton::journal
