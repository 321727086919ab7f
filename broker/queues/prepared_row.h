#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "broker/queues/consumer.h"
#include "broker/queues/prepared_status.h"
#include "broker/queues/subqueue.h"

namespace baton::queues {

// All that is needed to decide a prepared transaction, without reading or writing any payload.
struct PreparedRow {
  struct Send {
    Message head;                       // Its payload is empty.
    Reference body;                     // The row holds one reference. Unset if no queue takes the message.
    std::vector<std::uint64_t> queues;  // The IDs of its queues and backlogs.
  };
  struct Acknowledgement {
    Receipt receipt;
    Held held;
  };

  std::uint64_t id = 0;
  PreparedStatus status;
  std::vector<Send> sends;
  std::vector<Acknowledgement> acknowledgements;
};

std::string encode_prepared(const PreparedRow& row);
std::optional<PreparedRow> decode_prepared(std::uint64_t id, std::string_view value);

// What a prepared transaction takes until it is decided.
struct PreparedCost {
  std::uint64_t memory_bytes = 0;
  std::uint64_t commit_bytes = 0;  // The most that its decision adds to an entry.

  explicit PreparedCost(const PreparedStatus& status);
  explicit PreparedCost(const PreparedRow& row);
  void add_send(const Message& message, std::uint64_t queues);
  void add_acknowledgements(std::uint64_t count);
};

}  // namespace baton::queues
