#include "broker/session/wire.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace baton::session {
namespace {

// Deliveries stop at this much unwritten output, and reading at this much input that has to wait.
constexpr std::size_t kHighWater = 256 * kKiB;
// What a connection may buffer in each direction however short memory is.
constexpr std::size_t kLowWater = 4 * kKiB;
// The finisher reads little at a time, because what it has read and not used stays when its turn ends.
constexpr std::size_t kFinishersRead = 16 * kKiB;
// Answers that a client may leave unread while memory is short.
constexpr std::size_t kUnreadWhenShort = 2 * kHighWater;
constexpr std::size_t kInputStepBytes = 2 * kKiB;
// From this size on, a system call of its own costs less than copying.
constexpr std::size_t kSmallestUncopiedBody = 32 * kKiB;
constexpr Duration kShortestHeartbeat = 25ms;
constexpr Duration kCloseLinger = 2s;

}  // namespace

Wire::Wire(Client& client, std::unique_ptr<net::Stream> stream, std::string& spare_output, Reader& reader)
    : client_(client),
      loop_(client.clients().loop()),
      slicer_(client.clients().slicer()),
      limits_(client.clients().limits()),
      stream_(std::move(stream)),
      spare_output_(spare_output),
      reader_(reader),
      input_memory_(client.memory().reserve(0)) {
  stream_->receive({.on_bytes = [this](std::string_view bytes) { on_bytes(bytes); },
                    .on_closed = [this](const std::string& /*cause*/) { on_closed(); },
                    .on_drained = [this] { flush_soon(); },
                    .read_limit = [this] { return read_limit(); }});
  start_handshake_timeout();
}

// Once the stream has ended, timer_ is the one that reports the loss, so these two leave it alone.
void Wire::stop_handshake_timeout() {
  if (stream_) timer_.reset();
}

void Wire::start_handshake_timeout() {
  if (!stream_) return;
  timer_ = loop_.after(limits_.handshake_timeout, [this] {
    reader_.on_limit(Refused(Refused::Why::kLimit, "no open came within {} (limits.handshake_timeout)",
                             format_duration(limits_.handshake_timeout)));
  });
}

std::size_t Wire::read_limit() const {
  if (client_.intake().is_finisher()) return kFinishersRead;
  return client_.intake().may_take(Intake::Need::kKept, kHighWater) ? kHighWater : kLowWater;
}

void Wire::on_bytes(std::string_view bytes) {
  last_input_ = loop_.now();
  // Only enough is copied to finish the frame that the last read began. The rest is handled where it lies.
  while (!input_.empty() && !bytes.empty()) {
    const std::string_view piece = bytes.substr(0, std::max(input_.size(), kInputStepBytes));
    input_.append(piece);
    consume_buffered();
    if (!stream_) return;
    const std::size_t given_back = input_.size() <= piece.size() ? std::exchange(input_, {}).size() : 0;
    bytes.remove_prefix(piece.size() - given_back);
  }
  bytes.remove_prefix(consume(bytes));
  if (!stream_) return;
  input_.append(bytes);
  review_reading();
}

std::size_t Wire::consume(std::string_view bytes) {
  std::size_t used = 0;
  while (holds_ == 0 && used < bytes.size()) {
    if (!slicer_.has_time()) {
      wait_for_turn();
      break;
    }
    const std::size_t size = reader_.on_input(bytes.substr(used));
    if (size == 0) break;
    used += size;
  }
  return used;
}

void Wire::consume_buffered() {
  input_.erase(0, consume(input_));
  if (input_.empty()) input_.shrink_to_fit();
}

// Counts the buffered input, and stops or resumes reading.
void Wire::review_reading() {
  if (!stream_) return;
  Intake::Account& intake = client_.intake();
  const bool may_grow = input_.size() < kLowWater || intake.may_take(Intake::Need::kKept, kLowWater);
  const bool pause = !may_grow || (holds_ > 0 && input_.size() > kHighWater);
  if (pause && input_.capacity() > 2 * input_.size()) input_.shrink_to_fit();
  const std::size_t bytes = input_.empty() ? 0 : input_.capacity();
  input_memory_.resize(bytes);
  intake.set_input(bytes);

  // While input is held, its release brings the next review.
  if (!may_grow && holds_ == 0 && !std::exchange(awaiting_memory_, true)) {
    intake.wait(Intake::Need::kKept, kLowWater, lifetime_.guard([this] {
      awaiting_memory_ = false;
      review_reading();
    }));
  }
  if (std::exchange(reading_paused_, pause) != pause) stream_->pause_reading(pause);
}

void Wire::release_input() {
  // It stays held until then, so that no frame is handled inside a callback of the queues.
  slicer_.post(lifetime_.guard([this] {
    --holds_;
    consume_buffered();
    if (holds_ == 0 && !stream_) return reader_.on_lost();
    review_reading();
  }));
}

void Wire::wait_for_turn() {
  hold_input();
  release_input();
}

Task Wire::answer_later(Task answer) {
  hold_input();
  return lifetime_.guard([this, answer = std::move(answer)] {
    answer();
    release_input();
  });
}

Task Wire::answer_last(Task answer) {
  return answer_later([this, answer = std::move(answer)] { loop_.post(answer_later(answer)); });
}

void Wire::on_closed() {
  stream_.reset();
  if (holds_ == 0 && slicer_.has_time()) return reader_.on_lost();
  if (holds_ == 0) wait_for_turn();
  // What the client sent last may be messages or acknowledgements, so held input gets some time.
  timer_ =
      loop_.after(kCloseLinger, [this] { slicer_.post(lifetime_.guard([this] { reader_.on_lost(); })); });
}

std::string& Wire::output() {
  if (output_.empty() && output_.capacity() < spare_output_.capacity()) output_.swap(spare_output_);
  flush_soon();
  return output_;
}

void Wire::write_body(std::string_view body) {
  if (body.size() < kSmallestUncopiedBody) {
    output().append(body);
    return;
  }
  write(body);
  flush_soon();
}

std::size_t Wire::room() const {
  if (!stream_) return 0;
  const bool ample = client_.memory().has_room(MemoryBudget::For::kSmallProducers);
  const std::size_t buffered = stream_->queued_bytes() + output_.size();
  const std::size_t mark = ample ? kHighWater : kLowWater;
  // What the socket has taken counts too, so that a quick reader cannot keep the loop to itself.
  return mark - std::min(mark, buffered + written_since_flush_);
}

void Wire::flush_soon() {
  if (!std::exchange(flush_posted_, true)) slicer_.post(lifetime_.guard([this] { flush(); }));
}

void Wire::write(std::string_view body) {
  if (stream_) {
    const bool some_left = stream_->queued_bytes() < queued_after_write_;
    if (const std::size_t size = output_.size() + body.size(); size > 0) {
      const std::size_t queued = stream_->queued_bytes();
      body.empty() ? stream_->write(output_) : stream_->write_both(output_, body);
      written_since_flush_ += size - std::min(size, stream_->queued_bytes() - queued);
      last_output_ = loop_.now();
    }
    queued_after_write_ = stream_->queued_bytes();
    client_.set_unread_output(queued_after_write_, some_left || written_since_flush_ > 0);
  }
  output_.clear();
}

void Wire::flush() {
  reader_.before_write();
  flush_posted_ = false;
  write({});
  written_since_flush_ = 0;
  if (output_.capacity() > spare_output_.capacity()) output_.swap(spare_output_);
  output_.shrink_to_fit();
  if (!stream_) return;

  const std::size_t unread = stream_->queued_bytes();
  const bool memory_short = !client_.memory().has_room(MemoryBudget::For::kSmallProducers);
  if (unread > limits_.max_unread_output || (memory_short && unread > kUnreadWhenShort)) {
    return reader_.on_limit(Refused(Refused::Why::kLimit, "the client has left {} bytes unread (limits.{})",
                                    unread,
                                    unread > limits_.max_unread_output ? "max_unread_output" : "max_memory"));
  }
  if (room() > 0) awaiting_room_.wake();
}

void Wire::start_heartbeats(Duration client_timeout) {
  if (client_timeout > 0ms) heartbeat_interval_ = std::max(client_timeout / 2, kShortestHeartbeat);
  last_output_ = loop_.now();
  if (stream_) tick();
}

void Wire::tick() {
  const Instant now = loop_.now();
  Duration sleep = Duration::max();
  if (idle_timeout_ > 0ms) {
    if (reading_paused_) last_input_ = now;
    sleep = idle_timeout_ - elapsed(last_input_, now);
    if (sleep <= 0ms) {
      return reader_.on_limit(Refused(Refused::Why::kLimit, "nothing came for {} ({})",
                                      format_duration(idle_timeout_), idle_timeout_name_));
    }
  }
  if (heartbeat_interval_ > 0ms) {
    if (elapsed(last_output_, now) >= heartbeat_interval_) {
      if (stream_->queued_bytes() == 0) reader_.send_heartbeat();
      last_output_ = now;
    }
    sleep = std::min(sleep, heartbeat_interval_ - elapsed(last_output_, now));
  }
  timer_ = sleep == Duration::max() ? nullptr : loop_.after(sleep, [this] { tick(); });
}

void Wire::finish() {
  reader_.before_write();
  write({});
  if (stream_) stream_->finish(kCloseLinger);
  stream_.reset();
  ++holds_;
  timer_.reset();
  lifetime_.renew();
  flush_posted_ = true;
}

}  // namespace baton::session
