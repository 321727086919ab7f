#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>

#include "journal/disk_space.h"
#include "journal/files.h"

namespace baton::journal {

// Tracks the space on a running member's disk: what is free, and how much of that the writes under way will
// need. It also keeps the reserve at its size. Any thread may use it.
class SpaceTracker {
 public:
  SpaceTracker(Path data_dir, std::uint64_t min_free_bytes);

  // Measures the directory, and resizes the reserve to suit it. It reads the size of every file.
  [[nodiscard]] DiskSpace survey();
  // Measures only the file system. Empty if that does not report its size.
  [[nodiscard]] std::optional<DiskRoom> room() const;

  // Entries count from when they are appended until the writer has written them, or has ended.
  void on_appended(std::uint64_t bytes) { unwritten_ += bytes; }
  void on_written(std::uint64_t bytes) { unwritten_ -= bytes; }
  void forget_unwritten() { unwritten_ = 0; }
  [[nodiscard]] std::uint64_t unwritten() const { return unwritten_; }

  // `unflushed` tells the size of RocksDB's write buffers. Null while the database is closed.
  void watch_buffers(std::function<std::uint64_t()> unflushed);
  // Counts the bytes that running flushes have written. They are in the write buffers too, and must not count
  // twice.
  void on_flushing(std::int64_t bytes) { flushing_ += bytes; }

  // A compaction borrows the room for its output, and returns it when its inputs are deleted. Borrowed room
  // still counts as spare: as soon as a write needs it, borrow() fails and the compaction is given up.
  [[nodiscard]] bool borrow(std::uint64_t bytes);
  [[nodiscard]] std::uint64_t borrowable() const;
  // Runs `remove`, which deletes a table of that size.
  void remove_table(std::uint64_t bytes, const std::function<void()>& remove);
  // No compaction is running, so none has room to return.
  void forget_borrowed();
  // Waits a short while for compactions to return room, if a write of that size would otherwise fail.
  void await_room(std::uint64_t bytes);

 private:
  struct Reading {
    std::uint64_t capacity_bytes = 0;
    std::int64_t free_bytes = 0;
    std::int64_t borrowed_bytes = 0;
    std::int64_t held_bytes = 0;  // In the reserve.
  };

  [[nodiscard]] Reading read() const;
  [[nodiscard]] DiskRoom room_of(const Reading& reading) const;
  [[nodiscard]] bool is_open() const;
  void keep_reserve(const Reading& reading, std::uint64_t journal_bytes);

  const Path data_dir_;
  const std::uint64_t min_free_bytes_;
  std::atomic<std::uint64_t> unwritten_ = 0;
  std::atomic<std::int64_t> flushing_ = 0;
  std::atomic<std::uint64_t> reserve_bytes_ = 0;

  mutable std::mutex buffers_mutex_;
  std::function<std::uint64_t()> unflushed_;

  // Held while a table is deleted or the reserve resized, so that a reading sees all of that or none.
  mutable std::mutex files_mutex_;
  std::condition_variable room_returned_;
  std::atomic<std::uint64_t> borrowed_ = 0;
  std::chrono::steady_clock::time_point reserve_needed_at_;
};

}  // namespace baton::journal
