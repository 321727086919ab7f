#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "broker/queues/body_reader.h"
#include "broker/queues/stored_message.h"

namespace baton::queues {

// Whether a reader looks at payloads. Expiring, moving and removing a message take only its head.
enum class Need : std::uint8_t { kHeads, kPayloads };

// Messages of one subqueue, with their sequences.
using Page = std::vector<std::pair<std::uint64_t, StoredMessage>>;

// Turns the rows of a queue into messages, and fetches the shared bodies that they refer to. A row that
// cannot be decoded becomes an unreadable_message().
class MessageDecoder {
 public:
  MessageDecoder(BodyReader& bodies, MemoryBudget& memory) : bodies_(bodies), memory_(memory) {}

  // For a row that has a head. It reads no body.
  [[nodiscard]] StoredMessage decode_head(const std::string& queue, const LoadedRow& row);
  // Decodes the first row, and those after it until their bodies come to about `max_bytes`. `done` may run
  // inside this call.
  void decode(const std::string& queue, std::vector<LoadedRow> rows, Need need, std::uint64_t max_bytes,
              std::function<void(Page)> done);

 private:
  [[nodiscard]] static bool lacks_body(const StoredMessage& stored, Need need);
  void add_body(const std::string& queue, StoredMessage& stored, BodyReader::Body body);

  BodyReader& bodies_;
  MemoryBudget& memory_;
};

}  // namespace baton::queues
