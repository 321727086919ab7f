#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace baton::message_import {

// A queue as Artemis describes it.
struct SourceQueue {
  std::string name;
  std::string address;
  std::string filter;
  bool multicast = false;
  bool transient = false;  // It ends with its consumer's connection.
  std::uint64_t messages = 0;

  // Only a running broker has these. `messages` includes the first two.
  std::uint64_t scheduled = 0;
  std::uint64_t delivering = 0;
  std::uint64_t consumers = 0;
  bool paused = false;

  // Artemis's own, such as those that hold messages on their way to another member of a cluster.
  [[nodiscard]] bool internal() const {
    return name.starts_with("$.artemis.internal.") || name.starts_with("$sys.") ||
           name.starts_with("$ACTIVEMQ_ARTEMIS_") || address == "activemq.notifications" ||
           address.starts_with("activemq.management");
  }
};

using SourceQueues = std::map<std::string, SourceQueue>;  // By name.

}  // namespace baton::message_import
