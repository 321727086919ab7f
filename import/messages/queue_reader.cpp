#include "import/messages/queue_reader.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"

namespace baton::message_import {

QueueReader::QueueReader(net::EventLoop& loop, const client::ConnectionOptions& artemis, Duration patience,
                         const SourceQueue& queue)
    : artemis_(loop, artemis, "Artemis", patience) {
  const auto on_message = [this](client::DeliveryId id, std::string_view payload) {
    arrived_.push_back({id, std::string(payload)});
    largest_ = std::max(largest_ - largest_ / 16, payload.size());
    --credit_;
  };
  receiver_ = &artemis_.receive(
      {.address = queue.address + "::" + queue.name, .prefetch = 0, .on_message = on_message});
}

// Credit counts messages, so it shrinks with their size to bound the memory.
void QueueReader::ask_for_more() {
  constexpr std::size_t kMostMessages = 200;
  constexpr std::size_t kMostBytes = 8 * kMiB;
  const std::size_t window =
      largest_ == 0 ? 1 : std::clamp<std::size_t>(kMostBytes / largest_, 1, kMostMessages);
  const std::size_t coming = credit_ + arrived_.size();
  if (coming > window / 2) return;
  receiver_->add_credit(window - coming);
  credit_ += window - coming;
}

std::optional<std::string> QueueReader::next(Duration limit) {
  ask_for_more();
  if (!artemis_.wait([this] { return !arrived_.empty(); }, limit)) return std::nullopt;
  Arrival arrival = std::move(arrived_.front());
  arrived_.pop_front();
  taken_.push_back(arrival.delivery);
  return std::move(arrival.payload);
}

void QueueReader::remove(const std::string& address, const std::string& receipt) {
  const client::Transaction transaction = artemis_.declare();
  for (const client::DeliveryId delivery : std::exchange(taken_, {}))
    if (!receiver_->settle(delivery, client::Disposition::kAccept, &transaction))
      throw ConnectionLost("lost the link to Artemis's queue");
  artemis_.send(address, receipt, &transaction);
  if (const client::Result result = artemis_.commit(transaction); !result.accepted())
    throw Error("Artemis did not remove a batch that Baton has stored: {}", result.cause);
}

}  // namespace baton::message_import
