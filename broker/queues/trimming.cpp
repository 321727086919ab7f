#include "broker/queues/trimming.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "broker/queues/queue.h"

namespace baton::queues {

void Trimming::configure(std::optional<std::string_view> restored) {
  // An older member would leave the index behind. Only the settings can ask for one at level 1.
  const bool can_index = context_.batcher.feature_level() >= FeatureLevel::k2;
  const std::string key = can_index ? queue_.policy().last_value_key : "";
  if (key != (last_values_ ? last_values_->key() : "")) {
    erase();
    if (!key.empty()) last_values_ = std::make_unique<LastValues>(context_, queue_, key);
  }
  if (restored) last_values_ ? last_values_->restore(*restored) : LastValues(context_, queue_, "").erase();
  wake();
}

void Trimming::erase() {
  if (last_values_) last_values_->erase();
  last_values_.reset();
  round_.renew();
  if (std::exchange(holds_producers_, false)) context_.room_changed = true;
  in_round_ = false;
  std::ranges::move(std::exchange(waiting_, {}), std::back_inserter(next_round_));
}

std::uint64_t Trimming::beyond_ring() const {
  const std::uint64_t size = queue_.policy().ring_size;
  return size == 0 ? 0 : queue_.available() - std::min(size, queue_.available());
}

std::uint64_t Trimming::lag() const {
  return std::max(beyond_ring(), last_values_ ? last_values_->lag() : 0);
}

bool Trimming::holds_producers() {
  constexpr std::uint64_t kLongestLag = 16'384;
  holds_producers_ |= lag() > kLongestLag;
  return holds_producers_;
}

void Trimming::wake() {
  if (in_round_ || (lag() == 0 && next_round_.empty())) return;
  in_round_ = true;
  // After the consumers that are waiting have had their turn.
  context_.slicer.post(round_.guard([this] { begin_round(); }));
}

void Trimming::when_trimmed(Task task) {
  next_round_.push_back(std::move(task));
  wake();
}

void Trimming::begin_round() {
  if (context_.batcher.congested())
    return context_.progress_waiters.add(round_.guard([this] { begin_round(); }));
  waiting_ = std::exchange(next_round_, {});
  if (!last_values_) return trim_ring();
  last_values_->catch_up([this] { trim_ring(); });
}

void Trimming::trim_ring() {
  if (beyond_ring() == 0) return end_round();
  // The sweep outlives a round that is given up, and the queue outlives the sweep.
  const auto drop = [this](const Delivery& delivery) {
    const Place place{delivery.receipt.subqueue, delivery.receipt.sequence};
    const std::uint64_t size = queue_.policy().ring_size;
    if (size == 0 || queue_.available() < size) {
      queue_.put_back(place);
      return false;
    }
    ++queue_.counters().dropped;
    queue_.remove(place);
    return beyond_ring() > 0;
  };
  sweeps_.start(queue_.distributor(),
                {.need = Need::kHeads,
                 .without_room = WithoutRoom::kTakeDead,
                 .trims = true,
                 .visit = drop,
                 .done = round_.guard([this](std::uint64_t /*visited*/) { end_round(); })});
}

void Trimming::end_round() {
  in_round_ = false;
  if (std::exchange(holds_producers_, false)) context_.room_waiters.wake();
  for (const Task& task : std::exchange(waiting_, {})) task();
  wake();
}

void Trimming::on_removed(Place place) {
  if (last_values_) last_values_->on_removed(place);
}

void Trimming::on_purge() {
  if (last_values_) last_values_->on_purge();
}

}  // namespace baton::queues
