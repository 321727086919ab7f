#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace baton::message_import {

// What a queue of Baton holds, and what has left it since the member went live.
struct Tally {
  std::uint64_t depth = 0;
  std::uint64_t departed = 0;
};

struct QueueProgress {
  Tally before;  // When the import first sent to it.
  std::uint64_t imported = 0;
  std::uint64_t set_aside = 0;
  bool released = false;  // Artemis has been told to hand over its scheduled messages.
};

// How far an import has come. It is the one message of a queue in Baton, and is replaced in the transaction
// of each batch, so it always agrees with the queues, also after a failover.
struct Progress {
  std::string stamp;                            // New with each commit.
  std::map<std::string, QueueProgress> queues;  // By Artemis's names.

  // The fingerprints of messages that Baton has and that a running Artemis may still have too.
  std::multiset<std::uint64_t> last_batch;  // Artemis has removed these if it has the receipt.
  std::string receipt;
  std::multiset<std::uint64_t> unremoved;  // It has not removed these.

  [[nodiscard]] std::string text() const;
  // Throws an Error.
  static Progress parse(std::string_view text);
};

}  // namespace baton::message_import
