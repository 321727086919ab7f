#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>
#include <vector>

#include "client/connection.h"

// Moves Artemis's messages to Baton. An import may be stopped at any moment and run again.
namespace baton::message_import {

struct Options {
  client::ConnectionOptions baton;
  // Calls Baton's admin API, and throws an Error if that refuses.
  std::function<nlohmann::ordered_json(const std::string& method, const std::string& target,
                                       const nlohmann::ordered_json& body)>
      admin;
  Duration patience = 60s;       // For each answer of either broker.
  std::set<std::string> queues;  // By Artemis's names. Empty for all.
  bool append = false;           // Go ahead although the queues may hold these messages from another import.

  // Asked after each batch from a running Artemis, which counts a failed delivery for each message on its way
  // if the process just ends.
  std::function<bool()> interrupted;
  std::function<void(const std::string&)> on_note;
  // Called after each commit. `done` includes what earlier runs have imported.
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress;

  [[nodiscard]] bool wants(const std::string& queue) const {
    return queues.empty() || queues.contains(queue);
  }
};

// One queue's counts, over all runs of the import.
struct QueueCounts {
  std::string source_name;
  std::string name;             // In Baton. Empty for a queue that is not imported.
  std::uint64_t at_source = 0;  // In the file, or taken from the broker plus what is left there.
  std::uint64_t imported = 0;   // Committed in Baton, those set aside included.
  std::uint64_t set_aside = 0;  // Put in another queue, because this queue's selector would drop them.
  std::uint64_t arrived = 0;    // Baton's own count: what the queue has gained since the import began.
  std::string problem;          // Empty if the counts agree.
};

struct Summary {
  std::vector<QueueCounts> queues;
  std::uint64_t imported_now = 0;
  std::string progress_queue;
};

// `file` is the output of `artemis data exp`.
Summary import_file(const std::filesystem::path& file, const Options& options);
// Takes the messages out of a running Artemis.
Summary import_broker(const client::ConnectionOptions& artemis, const Options& options);

}  // namespace baton::message_import
