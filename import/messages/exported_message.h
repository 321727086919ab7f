#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "broker/core/headers.h"
#include "import/messages/source_queue.h"

namespace baton::message_import {

// A message of an export, which holds all messages in Core's form, whichever protocol sent them.
struct ExportedMessage {
  core::Headers headers;  // Without the address and the user ID.
  std::string user_id;
  std::string properties;  // In Core's encoding.
  std::string body;
  std::vector<const SourceQueue*> queues;

  // The AMQP sections that Baton would store if a Core client sent it. Throws core::Malformed.
  [[nodiscard]] std::string payload() const;
};

}  // namespace baton::message_import
