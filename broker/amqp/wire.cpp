#include "broker/amqp/wire.h"

#include <algorithm>
#include <utility>

namespace baton::amqp {
namespace {

// Deliveries stop at this much unwritten output, and reading at this much input that has to wait.
constexpr std::size_t kOutputHighWater = 256 * kKiB;
constexpr std::size_t kInputHighWater = 256 * kKiB;
constexpr std::size_t kInputStepBytes = 2 * kKiB;
constexpr Duration kShortestHeartbeat = 25ms;
constexpr Duration kCloseLinger = 2s;

}  // namespace

Wire::Wire(Scheduler& loop, Slicer& slicer, std::unique_ptr<net::Stream> stream, const config::Limits& limits,
           std::string& spare_output, Events events)
    : loop_(loop),
      slicer_(slicer),
      stream_(std::move(stream)),
      limits_(limits),
      spare_output_(spare_output),
      events_(std::move(events)),
      remote_(stream_->remote().text()) {
  stream_->receive({.on_bytes = [this](std::string_view bytes) { on_bytes(bytes); },
                    .on_closed = [this](const std::string& /*cause*/) { on_closed(); },
                    .on_drained = [this] { flush_soon(); }});
  start_handshake_timeout();
}

// Once the stream has ended, timer_ is the one that reports the loss, so these two leave it alone.
void Wire::stop_handshake_timeout() {
  if (stream_) timer_.reset();
}

void Wire::start_handshake_timeout() {
  if (!stream_) return;
  timer_ = loop_.after(limits_.handshake_timeout, [this] {
    events_.on_limit(Condition(condition::kLimitExceeded, "no open came within {} (limits.handshake_timeout)",
                               format_duration(limits_.handshake_timeout)));
  });
}

Engine& Wire::start_engine() { return engine_.emplace(limits_); }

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
  if (holds_ > 0 && input_.size() > kInputHighWater && !std::exchange(reading_paused_, true))
    stream_->pause_reading(true);
}

std::size_t Wire::consume(std::string_view bytes) {
  // Deliveries must take their credit before a flow can withdraw it.
  if (flush_posted_) collect();
  std::size_t used = 0;
  while (holds_ == 0 && used < bytes.size()) {
    if (!slicer_.has_time()) {
      wait_for_turn();
      break;
    }
    const std::size_t size = events_.on_input(bytes.substr(used));
    if (size == 0) break;
    used += size;
  }
  if (used > 0) flush_soon();
  return used;
}

void Wire::consume_buffered() {
  input_.erase(0, consume(input_));
  if (input_.empty()) input_.shrink_to_fit();
}

void Wire::release_input() {
  // It stays held until then, so that no frame is handled inside a callback of the queues.
  slicer_.post(lifetime_.guard([this] {
    --holds_;
    consume_buffered();
    if (holds_ > 0) return;
    if (!stream_) return events_.on_lost();
    if (std::exchange(reading_paused_, false)) stream_->pause_reading(false);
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
    flush_soon();
    release_input();
  });
}

Task Wire::answer_last(Task answer) {
  return answer_later([this, answer = std::move(answer)] { loop_.post(answer_later(answer)); });
}

void Wire::on_closed() {
  stream_.reset();
  if (holds_ == 0 && slicer_.has_time()) return events_.on_lost();
  if (holds_ == 0) wait_for_turn();
  // What it sent last may be messages or acknowledgements.
  timer_ =
      loop_.after(kCloseLinger, [this] { slicer_.post(lifetime_.guard([this] { events_.on_lost(); })); });
}

void Wire::collect() {
  if (output_.empty() && output_.capacity() < spare_output_.capacity()) output_.swap(spare_output_);
  if (engine_) engine_->collect(output_);
}

void Wire::flush_soon() {
  if (!std::exchange(flush_posted_, true)) slicer_.post(lifetime_.guard([this] { flush(); }));
}

void Wire::send_flow(const FlowControl::Session& session, const std::optional<FlowControl::LinkState>& link) {
  collect();
  FlowControl::put_flow(output_, session, link);
  flush_soon();
}

bool Wire::has_room() const {
  const std::size_t in_engine = engine_ ? engine_->promised_bytes() : 0;
  return stream_ && stream_->queued_bytes() + output_.size() + in_engine < kOutputHighWater;
}

void Wire::write_output() {
  collect();
  if (stream_ && !output_.empty()) {
    stream_->write(output_);
    last_output_ = loop_.now();
  }
  output_.clear();
  if (output_.capacity() > spare_output_.capacity()) output_.swap(spare_output_);
  output_.shrink_to_fit();
}

void Wire::flush() {
  flush_posted_ = false;
  write_output();
  if (engine_) engine_->discard_events();
  if (stream_ && stream_->queued_bytes() > limits_.max_unread_output) {
    return events_.on_limit(Condition(condition::kLimitExceeded,
                                      "the client has left {} bytes unread (limits.max_unread_output)",
                                      stream_->queued_bytes()));
  }
  if (has_room())
    for (const Task& task : std::exchange(after_flush_, {})) task();
}

void Wire::start_heartbeats(Duration peer_timeout) {
  if (peer_timeout > 0ms) heartbeat_interval_ = std::max(peer_timeout / 2, kShortestHeartbeat);
  last_output_ = loop_.now();
  if (stream_) tick();
}

void Wire::tick() {
  const Instant now = loop_.now();
  Duration sleep = Duration::max();
  if (limits_.idle_timeout > 0ms) {
    if (reading_paused_) last_input_ = now;
    sleep = limits_.idle_timeout - elapsed(last_input_, now);
    if (sleep <= 0ms) {
      return events_.on_limit(Condition(condition::kLimitExceeded,
                                        "nothing came for {} (limits.idle_timeout)",
                                        format_duration(limits_.idle_timeout)));
    }
  }
  if (heartbeat_interval_ > 0ms) {
    if (elapsed(last_output_, now) >= heartbeat_interval_) {
      if (stream_->queued_bytes() == 0) put_frame(output_, FrameType::kAmqp, 0, {});
      last_output_ = now;
      flush_soon();
    }
    sleep = std::min(sleep, heartbeat_interval_ - elapsed(last_output_, now));
  }
  timer_ = sleep == Duration::max() ? nullptr : loop_.after(sleep, [this] { tick(); });
}

void Wire::finish() {
  write_output();
  if (stream_) stream_->finish(kCloseLinger);
  stream_.reset();
  ++holds_;
  timer_.reset();
  lifetime_.renew();
  flush_posted_ = true;
}

}  // namespace baton::amqp
