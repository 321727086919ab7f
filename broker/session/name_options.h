#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "broker/queues/queue_status.h"

// Artemis lets a client ask for a kind of queue in its name: "orders?last-value-key=id&exclusive=true".
namespace baton::session {

struct NameOptions {
  std::string name;
  queues::QueueOptions queue;
  std::int32_t consumer_priority = 0;

  // Empty unless what follows a `?` starts with one of Artemis's options. Throws as set() does.
  static std::optional<NameOptions> parse(std::string_view text);
  // Throws Refused for an option that Baton lacks, unless that has its default value.
  void set(std::string_view option, std::string_view value);
};

}  // namespace baton::session
