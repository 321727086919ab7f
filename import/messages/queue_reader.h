#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "import/messages/peer.h"
#include "import/messages/source_queue.h"

namespace baton::message_import {

// Consumes one queue of a running Artemis. Whatever it has not removed goes back when it ends.
class QueueReader {
 public:
  QueueReader(net::EventLoop& loop, const client::ConnectionOptions& artemis, Duration patience,
              const SourceQueue& queue);

  // Empty if none comes within `limit`.
  std::optional<std::string> next(Duration limit);
  // Removes all that next() has returned, and sends `receipt` to `address`, in one transaction.
  void remove(const std::string& address, const std::string& receipt);
  // Gives the others back, without counting a failed delivery.
  void close() { artemis_.close(); }

 private:
  struct Arrival {
    client::DeliveryId delivery;
    std::string payload;
  };

  void ask_for_more();

  std::deque<Arrival> arrived_;
  std::size_t credit_ = 0;
  std::size_t largest_ = 0;  // Of the recent messages. 0 before the first.
  std::vector<client::DeliveryId> taken_;
  Peer artemis_;
  client::Receiver* receiver_ = nullptr;
};

}  // namespace baton::message_import
