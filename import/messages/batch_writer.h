#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "import/messages/import.h"
#include "import/messages/peer.h"
#include "import/messages/progress.h"
#include "import/messages/target_queues.h"

namespace baton::message_import {

// One payload, and the queues that get it.
struct Copies {
  std::string payload;
  std::vector<std::string> addresses;
};

// Stores batches in Baton exactly once, through lost connections and failovers. Each is one transaction,
// which also consumes the message that holds the Progress and sends the next. Only one process can hold that
// message.
class BatchWriter {
 public:
  BatchWriter(net::EventLoop& loop, const Options& options, TargetQueues& queues, std::string progress_queue);

  // Creates the progress queue if need be, and returns what earlier runs have committed.
  Progress open();
  // Returns once both are committed.
  void commit(std::vector<Copies> batch, Progress progress);
  void close();

  // How many messages have had their duplicate ID renamed.
  [[nodiscard]] std::uint64_t renamed() const { return renamed_; }

 private:
  struct Held {
    client::DeliveryId delivery;
    std::string text;
  };

  void await_other_import();
  void connect();
  Progress stored();
  client::Result try_commit(const std::vector<Copies>& batch, const Progress& progress);
  [[nodiscard]] std::string address() const { return queue_ + "::" + queue_; }

  net::EventLoop& loop_;
  const Options& options_;
  TargetQueues& queues_;
  const std::string queue_;
  std::string stamp_;  // Of the last commit that is known to be stored.
  std::uint64_t renamed_ = 0;
  std::optional<Held> held_;
  client::Receiver* receiver_ = nullptr;
  std::unique_ptr<Peer> baton_;
};

}  // namespace baton::message_import
