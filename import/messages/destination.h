#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "broker/message/message.h"
#include "import/messages/batch_writer.h"
#include "import/messages/import.h"
#include "import/messages/progress.h"
#include "import/messages/source_queue.h"
#include "import/messages/target_queues.h"

namespace baton::message_import {

// Baton's side of an import, whatever the source: it prepares the queues, collects messages into batches, and
// compares the counts. Queues go by Artemis's names here.
class Destination {
 public:
  static constexpr std::size_t kBatchMessages = 2000;
  static constexpr std::size_t kBatchBytes = 8 * kMiB;

  // `identity` is the same for every run from one source. Nothing is imported if this throws.
  // With `source_shrinks`, `sources` no longer counts what earlier runs have imported.
  Destination(net::EventLoop& loop, const Options& options, std::uint64_t identity,
              const SourceQueues& sources, bool source_shrinks = false);

  // As it will be after the next commit, which also stores the caller's changes.
  Progress& progress() { return progress_; }
  [[nodiscard]] const std::string& progress_queue() const { return progress_queue_; }
  [[nodiscard]] bool takes(const std::string& queue) const { return routes_.contains(queue); }
  [[nodiscard]] std::uint64_t imported(const std::string& queue) const;
  // Of all the queues that it takes.
  [[nodiscard]] std::uint64_t imported() const;

  void add(std::string payload, const std::vector<std::string>& queues);
  [[nodiscard]] bool batch_full() const {
    return batch_messages_ >= kBatchMessages || batch_bytes_ >= kBatchBytes;
  }
  void commit();

  // The `messages` of each source are all that it has had for this import.
  Summary finish(const SourceQueues& sources);

 private:
  struct Route {
    TargetQueue queue;
    Filter filter;
    std::string aside;  // The address for what the filter refuses, once there is any.
  };

  void check_choice(const SourceQueues& sources) const;
  void check_no_other_import(const SourceQueues& sources) const;
  void add_route(const SourceQueue& source);
  [[nodiscard]] QueueCounts compare(const SourceQueue& source) const;

  const Options& options_;
  const std::string progress_queue_;
  TargetQueues queues_;
  BatchWriter writer_;
  std::map<std::string, Route> routes_;
  Progress progress_;
  std::vector<Copies> batch_;
  std::size_t batch_messages_ = 0;
  std::size_t batch_bytes_ = 0;
  std::uint64_t imported_now_ = 0;
};

}  // namespace baton::message_import
