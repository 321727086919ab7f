#include "replication/checkpoint_sender.h"

#include <algorithm>
#include <utility>

#include "base/assert.h"

namespace baton {

CheckpointSender::CheckpointSender(Scheduler& loop, std::unique_ptr<Checkpoint> checkpoint,
                                   std::uint64_t bytes_per_second)
    : loop_(loop),
      checkpoint_(std::move(checkpoint)),
      bytes_per_second_(std::max<std::uint64_t>(bytes_per_second, 1)),
      next_read_(loop.now()) {}

bool CheckpointSender::can_send_from(std::uint64_t offset) const {
  std::uint64_t boundary = staged_;
  for (auto chunk = unstaged_.begin(); chunk != unstaged_.end() && boundary < offset; ++chunk)
    boundary += chunk->size();
  return boundary == offset && !unreadable_;
}

void CheckpointSender::send_from(std::uint64_t offset, Send send) {
  BATON_ASSERT(!send_ && can_send_from(offset));
  on_staged(offset);
  last_progress_ = loop_.now();
  send_ = std::move(send);
  for (const std::string& chunk : unstaged_) send_(chunk);
  pump();
}

void CheckpointSender::on_staged(std::uint64_t bytes) {
  for (; !unstaged_.empty() && staged_ + unstaged_.front().size() <= bytes; unstaged_.pop_front()) {
    staged_ += unstaged_.front().size();
    last_progress_ = loop_.now();
  }
  pump();
}

bool CheckpointSender::overdue() const {
  const std::chrono::seconds install(staged_ == size() ? size() / kSlowestInstallBytesPerSecond : 0);
  return loop_.now() > std::max(last_progress_, next_read_) + kStagingPatience + install;
}

void CheckpointSender::pump() {
  if (!send_ || reading_ || all_sent() || sent_ - staged_ >= kWindowBytes) return;
  const Instant now = loop_.now();
  if (now < next_read_) {
    timer_ = loop_.after(std::chrono::ceil<Duration>(next_read_ - now), [this] { pump(); });
    return;
  }
  // The rate makes up for a timer that was up to 10 ms late, but not for a longer wait.
  next_read_ = std::max(next_read_, now - 10ms) +
               std::chrono::microseconds(kChunkBytes * 1'000'000 / bytes_per_second_);
  reading_ = true;
  checkpoint_->read(kChunkBytes, lifetime_.guard([this](std::string chunk) {
    reading_ = false;
    sent_ += chunk.size();
    unreadable_ = chunk.empty();
    if (!unreadable_) {
      unstaged_.push_back(chunk);
      pump();
    }
    if (const Send send = send_) send(std::move(chunk));
  }));
}

}  // namespace baton
