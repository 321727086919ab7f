#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "import/messages/peer.h"
#include "import/messages/source_queue.h"

namespace baton::message_import {

// What Artemis does with the messages that a consumer held when its connection broke.
struct Redelivery {
  std::int64_t max_attempts = 0;  // Negative for no limit.
  Duration delay{0};
};

// Calls a running Artemis through its management address.
class Management {
 public:
  Management(net::EventLoop& loop, const client::ConnectionOptions& artemis, Duration patience);

  // A primary and its backup have the same one.
  std::string node_id();
  SourceQueues queues();
  // Empty if it is gone: Artemis deletes a queue that it created by itself once that is empty.
  std::optional<SourceQueue> queue(const std::string& name);
  Redelivery redelivery(const std::string& address);
  std::uint64_t count(const std::string& queue, const std::string& filter);

  // Makes the queue's scheduled messages available to consumers. They still carry their times.
  void release_scheduled(const std::string& queue);
  void create_queue(const std::string& name);
  void delete_queue(const std::string& name);
  void close() { artemis_.close(); }

 private:
  nlohmann::json call(const std::string& resource, const std::string& operation,
                      const nlohmann::json& arguments);
  SourceQueues list(const std::string& name);

  std::optional<std::string> reply_;
  Peer artemis_;
  client::Receiver* replies_ = nullptr;
};

}  // namespace baton::message_import
