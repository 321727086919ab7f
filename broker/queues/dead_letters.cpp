#include "broker/queues/dead_letters.h"

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "broker/message/address.h"
#include "broker/queues/router.h"

namespace baton::queues {
namespace {

// Empty if such messages are dropped.
std::string_view destination(const Queue& from, DeadCause cause) {
  if (cause == DeadCause::kUnreadable) return kUnreadableQueue;
  if (cause == DeadCause::kReplaced) return {};
  const bool expired = cause == DeadCause::kExpired;
  const std::string& to = expired ? from.policy().expiry_queue : from.policy().dead_letter_queue;
  if (queue_in(to) == from.definition().name || (expired && from.definition().temporary)) return {};
  return to;
}

}  // namespace

bool DeadLetters::has_room(const Queue& from, DeadCause cause, std::uint64_t bytes) const {
  return destination(from, cause).empty() || context_.disk.takes_move(DiskBudget::Move::kAside, bytes);
}

void DeadLetters::route(Queue& from, DeadLetter letter) {
  auto& [message, body, cause] = letter;
  if (std::exchange(message.unreadable, false)) {
    cause = DeadCause::kUnreadable;
    body = {};  // The payload is new: it wraps the row that could not be decoded.
  } else {
    message.origin = {from.definition().name, cause};
    message.expires_at.reset();
  }
  report(from, cause);
  const std::string to(destination(from, cause));
  if (to.empty()) return;
  context_.disk.on_moved(DiskBudget::Move::kAside,
                         context_.bodies.bytes_to_move(body.body_id, message.payload.size()));
  log_move(context_.batcher.changes(), 1);
  Queue& target = router_.put(to, std::move(message), body);
  if (cause == DeadCause::kRejected || cause == DeadCause::kMaxDeliveries)
    ++target.counters().dead_letters_taken;
}

void DeadLetters::report(Queue& from, DeadCause cause) {
  const Definition& queue = from.definition();
  if (cause == DeadCause::kExpired) {
    ++from.counters().expired;
  } else if (cause == DeadCause::kUnreadable) {
    ++context_.statistics.unreadable;
    context_.warnings.warn(
        context_.loop.now(),
        fmt::format("A stored message of the {} '{}' cannot be decoded. Its bytes are now in the queue {}",
                    name_of(queue.kind), queue.name, kUnreadableQueue));
  } else if (cause != DeadCause::kReplaced) {
    ++from.counters().dead_lettered;
    const std::string_view to = destination(from, cause);
    context_.warnings.warn(context_.loop.now(),
                           fmt::format("Dead-lettered a message of '{}', {}: it {}", queue.name,
                                       cause == DeadCause::kRejected ? "which a consumer rejected"
                                                                     : "which has used up its max_deliveries",
                                       to.empty() ? "is dropped" : fmt::format("is now in '{}'", to)));
  }
}

}  // namespace baton::queues
