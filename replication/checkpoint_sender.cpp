#include "replication/checkpoint_sender.h"

#include <algorithm>
#include <utility>

namespace baton {

CheckpointSender::CheckpointSender(Scheduler& loop, std::unique_ptr<Checkpoint> checkpoint,
                                   std::uint64_t bytes_per_second, std::function<void(std::string)> send)
    : loop_(loop),
      checkpoint_(std::move(checkpoint)),
      bytes_per_second_(std::max<std::uint64_t>(bytes_per_second, 1)),
      send_(std::move(send)),
      next_read_(loop.now()),
      last_progress_(loop.now()) {
  pump();
}

void CheckpointSender::on_staged(std::uint64_t bytes) {
  if (bytes > staged_ && bytes <= sent_) {
    staged_ = bytes;
    last_progress_ = loop_.now();
  }
  pump();
}

bool CheckpointSender::overdue() const {
  const std::chrono::seconds install(staged_ == size() ? size() / kSlowestInstallBytesPerSecond : 0);
  return loop_.now() > std::max(last_progress_, next_read_) + kStagingPatience + install;
}

void CheckpointSender::pump() {
  if (reading_ || all_sent() || sent_ - staged_ >= kWindowBytes) return;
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
    if (!chunk.empty()) pump();
    const auto send = send_;
    send(std::move(chunk));
  }));
}

}  // namespace baton
