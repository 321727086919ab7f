#pragma once

#include <map>
#include <string>

#include "import/messages/import.h"
#include "import/messages/progress.h"
#include "import/messages/source_queue.h"

namespace baton::message_import {

// The queues that an import makes for its own use, in either broker, have names that start so.
inline constexpr std::string_view kOwnPrefix = "baton.import.";

struct TargetQueue {
  std::string name;
  std::string address;
  bool subscription = false;
  std::string selector;
  std::uint64_t consumers = 0;
  Tally tally;

  // A send to this name reaches no other queue.
  [[nodiscard]] std::string qualified() const { return address + "::" + name; }
};

// Baton's queues and subscriptions, through its admin API.
class TargetQueues {
 public:
  explicit TargetQueues(const Options& options) : options_(options) { refresh(); }

  void refresh();
  [[nodiscard]] const std::map<std::string, TargetQueue>& all() const { return queues_; }
  // Throws an Error if it is gone.
  [[nodiscard]] const TargetQueue& at(const std::string& name) const;

  // The queue that the applications of `source` will look for, which this creates if need be. Throws an Error
  // if it cannot, or if Baton has that name for something else.
  TargetQueue counterpart_of(const SourceQueue& source);
  // Throws an Error if its policy might drop some of `coming` further messages.
  void check_keeps(const TargetQueue& queue, std::uint64_t coming) const;
  // Creates a queue that never drops or refuses a message, unless it exists.
  TargetQueue own_queue(const std::string& name);

 private:
  void put(const std::string& name, const nlohmann::ordered_json& fields) const;

  const Options& options_;
  std::map<std::string, TargetQueue> queues_;
};

}  // namespace baton::message_import
