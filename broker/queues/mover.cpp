#include "broker/queues/mover.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "broker/queues/queue.h"

namespace baton::queues {
namespace {

constexpr std::size_t kMovesPerRead = 1024;

Duration redelivery_delay(const config::QueuePolicy& policy, std::uint32_t failures) {
  if (policy.redelivery_delay == 0ms) return 0ms;
  const auto first = static_cast<double>(policy.redelivery_delay.count());
  const double longest = policy.max_redelivery_delay > 0ms
                             ? static_cast<double>(policy.max_redelivery_delay.count())
                             : 10 * first;
  double delay =
      std::min(longest, first * std::pow(policy.redelivery_multiplier, std::max(failures, 1U) - 1));
  if (policy.redelivery_jitter > 0)
    delay *= 1 + policy.redelivery_jitter * (static_cast<double>(random_number() % 2001) / 1000 - 1);
  // A thousand years keep the sum with the time from overflowing.
  return Duration{std::llround(std::min({delay, longest, 3e13}))};
}

}  // namespace

void Mover::add(Place place, DeliveryState state) {
  moves_.push_back({place, state});
  if (moves_.size() == 1) continue_moving();
}

std::uint64_t Mover::bytes_to_write(const Move& move) const {
  const Held& held = *queue_.find_held(move.place);
  return context_.bodies.bytes_to_move(held.body_id, held.size);
}

bool Mover::has_room_for(const Move& move) const {
  const std::uint64_t bytes = bytes_to_write(move);
  return move.state.dead ? dead_letters_.has_room(queue_, *move.state.dead, bytes)
                         : context_.disk.takes_move(DiskBudget::Move::kToConsumers, bytes);
}

// A page at a time, and only while the journal keeps up, since a consumer may have held gigabytes.
void Mover::continue_moving() {
  if (queue_.definition().deleted) return;
  // A dead message that the disk has no room for must not delay the redeliveries behind it. It goes back to
  // its place, where its DeliveryState keeps it from consumers.
  for (; !moves_.empty() && moves_.front().state.dead && !has_room_for(moves_.front()); moves_.pop_front()) {
    queue_.put_back(moves_.front().place);
    queue_.sweep_soon();
  }
  if (moves_.empty()) return;
  const Task again = lifetime_.guard([this] { continue_moving(); });
  if (context_.batcher.congested()) return context_.progress_waiters.add(again);
  if (!has_room_for(moves_.front()))
    return context_.disk.when_move_fits(DiskBudget::Move::kToConsumers, bytes_to_write(moves_.front()),
                                        again);
  read_page();
}

void Mover::read_page() {
  const std::uint64_t max_bytes = context_.cache.page_bytes(context_.disk_reader.waiting());
  std::vector<std::string> keys;
  std::uint64_t bytes = 0;
  for (auto move = moves_.begin(); move != moves_.end() && bytes < max_bytes && keys.size() < kMovesPerRead;
       ++move) {
    keys.push_back(message_key(queue_.definition().id, move->place));
    bytes += std::min(queue_.find_held(move->place)->size, config::Limits::kLargestMessage);
  }
  context_.disk_reader.get_messages(
      std::move(keys), bytes, lifetime_.guard([this, max_bytes](LoadedRows found) {
        context_.decoder.decode(queue_.definition().name, std::move(found.rows), Need::kHeads, max_bytes,
                                lifetime_.guard([this](const Page& page) { on_page(page); }));
      }));
}

void Mover::on_page(const Page& page) {
  if (queue_.definition().deleted) return;
  if (context_.batcher.congested())
    return context_.progress_waiters.add(lifetime_.guard([this, page] { on_page(page); }));
  for (const auto& [sequence, stored] : page) {
    if (!has_room_for(moves_.front())) break;
    move_first(stored);
  }
  context_.batcher.split_if_large();
  continue_moving();
}

void Mover::move_first(const StoredMessage& stored) {
  const auto [place, state] = moves_.front();
  const std::uint64_t bytes = bytes_to_write(moves_.front());
  moves_.pop_front();
  Message message = *stored.message;
  const bool replaced = queue_.failures().is_replaced(place);
  const Reference body = queue_.remove(place);
  if (replaced) return;
  if (state.dead || message.unreadable)
    return dead_letters_.route(queue_,
                               {std::move(message), body, state.dead.value_or(DeadCause::kUnreadable)});
  context_.disk.on_moved(DiskBudget::Move::kToConsumers, bytes);
  message.failed_deliveries = state.failures;
  log_move(context_.batcher.changes(), 1);
  queue_.schedule().add(context_.bodies.share_moved(std::move(message), 1, body),
                        context_.loop.wall_time() + redelivery_delay(queue_.policy(), state.failures));
}

}  // namespace baton::queues
