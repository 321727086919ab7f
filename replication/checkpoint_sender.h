#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "journal/log.h"

namespace baton {

// Reads a checkpoint out in chunks, no faster than a rate and no further ahead of the follower than a window.
class CheckpointSender {
 public:
  // Gets an empty chunk if the checkpoint cannot be read, and may then destroy the sender.
  using Send = std::function<void(std::string chunk)>;

  CheckpointSender(Scheduler& loop, std::unique_ptr<Checkpoint> checkpoint, std::uint64_t bytes_per_second);

  // Whether the transfer can go on with a follower that has stored so many bytes.
  [[nodiscard]] bool can_send_from(std::uint64_t offset) const;
  void send_from(std::uint64_t offset, Send send);
  // The link has ended. Nothing is sent until the next send_from().
  void suspend() { send_ = nullptr; }
  void on_staged(std::uint64_t bytes);

  [[nodiscard]] std::uint64_t staged() const { return staged_; }
  [[nodiscard]] std::uint64_t size() const { return checkpoint_->size(); }
  // The follower has stopped storing or installing it.
  [[nodiscard]] bool overdue() const;
  [[nodiscard]] bool all_sent() const { return sent_ == size(); }

 private:
  static constexpr std::uint64_t kChunkBytes = 256 * kKiB;
  static constexpr std::uint64_t kWindowBytes = 8 * kMiB;
  static constexpr Duration kStagingPatience = 30s;
  static constexpr std::uint64_t kSlowestInstallBytesPerSecond = 5 * kMiB;

  void pump();

  Scheduler& loop_;
  std::unique_ptr<Checkpoint> checkpoint_;
  std::uint64_t bytes_per_second_;
  Send send_;
  std::deque<std::string> unstaged_;  // The chunks from staged_ to sent_, in case the link ends.
  bool unreadable_ = false;
  std::uint64_t sent_ = 0;
  std::uint64_t staged_ = 0;
  bool reading_ = false;
  Instant next_read_;
  Instant last_progress_;
  Handle timer_;
  Lifetime lifetime_;
};

}  // namespace baton
