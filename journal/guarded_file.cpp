#include "journal/guarded_file.h"

#include <algorithm>
#include <cstddef>
#include <string>

#include "base/bytes.h"
#include "journal/checksums.h"
#include "journal/file_record.h"

namespace baton::journal {
namespace {

constexpr std::string_view kGuardSuffix = ".needed";
// Writing filler costs as much as writing records, so it pays only when syncs are small.
constexpr std::uint64_t kSmallSyncBytes = 48 * kKiB;
constexpr std::uint64_t kSmallSyncsBeforeFilling = 16;
// The next sync has to wait for the filler, so only enough for a few dozen syncs is written at once.
constexpr std::uint64_t kSyncsPerFilling = 24;
constexpr std::uint64_t kLeastFillerBytes = 32 * kKiB;
constexpr std::uint64_t kPageBytes = 4 * kKiB;

std::string described(const Path& path) {
  return (is_wal(path) ? "the write-ahead log " : "the manifest ") + path.string();
}

Path guard_of(const Path& path) { return path.string().append(kGuardSuffix); }

File create_guard(const Path& path) {
  sync_path(path.parent_path());  // The file must be sure to exist before its guard may.
  return File::create(guard_of(path));
}

std::string encode_guard(std::uint64_t synced) {
  std::string guard;
  put_fixed(guard, synced);
  put_fixed(guard, crc32(guard));
  return guard;
}

// 0 if the guard does not say.
std::uint64_t surely_synced(const Path& path) {
  if (!std::filesystem::exists(guard_of(path))) return 0;
  const std::string guard = read_file(guard_of(path));
  const auto synced = ByteReader(guard).fixed<std::uint64_t>();
  return guard == encode_guard(synced) ? synced : 0;
}

}  // namespace

GuardedFile::GuardedFile(const Path& path)
    : file_(File::create(path)), guard_(create_guard(path)), fills_(is_wal(path)) {}

void GuardedFile::append(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t end = length_ + bytes.size();
  file_.write_at(length_, bytes);
  length_ = end;
  if (end <= filled_ || small_syncs_in_a_row_ < kSmallSyncsBeforeFilling || end - synced_ > kSmallSyncBytes)
    return;
  const std::uint64_t wanted =
      std::clamp(kSyncsPerFilling * (end - synced_), kLeastFillerBytes, kMostFillerBytes);
  const std::string_view filler = filler_from(end).substr(0, wanted - (end + wanted) % kPageBytes);
  file_.write_at(end, filler);
  filled_ = end + filler.size();
}

void GuardedFile::sync() {
  const std::lock_guard lock(mutex_);
  if (synced_ == length_) return;
  file_.sync_data();
  small_syncs_in_a_row_ = fills_ && length_ - synced_ <= kSmallSyncBytes ? small_syncs_in_a_row_ + 1 : 0;
  synced_ = length_.load();
  guard_.write_at(0, encode_guard(synced_));
}

void GuardedFile::sync_guard() {
  const std::lock_guard lock(mutex_);
  if (surely_guarded_ == synced_) return;
  guard_.sync_data();
  surely_guarded_ = synced_;
}

std::uint64_t whole_length(const Path& path) {
  const std::uint64_t synced = surely_synced(path);
  File file = File::open(path);
  for (std::uint64_t offset = 0;; offset += kFileBlockBytes) {
    const std::string block = file.read(kFileBlockBytes);
    std::size_t at = 0;
    while (at + kRecordHeaderBytes <= block.size()) {
      const FileRecord record(block, at);
      if (!record.whole()) {
        if (offset + at >= synced && record.unfinished()) return offset + at;
        throw Damaged("the record at byte {} of {} fails its checksum", offset + at, described(path));
      }
      at = record.end();
    }
    if (block.size() == kFileBlockBytes) continue;
    if (offset + at >= synced) return offset + at;
    throw Damaged("{} ends at byte {}, though {} were synced", described(path), offset + at, synced);
  }
}

bool is_wal(const Path& path) { return path.extension() == ".log"; }

bool is_guarded(const Path& path) {
  return is_wal(path) || path.filename().string().starts_with("MANIFEST-");
}

void remove_guard(const Path& path) {
  if (std::filesystem::remove(guard_of(path))) sync_path(path.parent_path());
}

void check_guards(const Path& directory) {
  for (const auto& name : names_in(directory)) {
    if (!name.ends_with(kGuardSuffix)) continue;
    const Path path = directory / name.substr(0, name.size() - kGuardSuffix.size());
    if (!std::filesystem::exists(path)) throw Damaged("{} is missing", described(path));
  }
}

}  // namespace baton::journal
