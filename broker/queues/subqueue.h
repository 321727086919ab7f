#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "broker/queues/cache.h"
#include "broker/queues/message_decoder.h"
#include "broker/queues/sequence_map.h"
#include "broker/queues/stored_message.h"
#include "broker/state/batcher.h"

namespace baton::queues {

// What is kept of a message that a consumer holds. Its payload is read again if it comes back.
struct Held {
  std::uint64_t size = 0;
  std::uint64_t body_id = 0;
  WallTime sent_at{};
  std::optional<WallTime> expires_at;
  std::uint32_t failed_deliveries = 0;
  std::uint64_t reader_id = 0;  // 0 once the reader has settled it.
  Instant taken_at{};
};

// The messages of one priority in one queue, in order. Each is in one of four states:
//   incoming: its entry is not committed yet;
//   ready:    available, and in memory;
//   unloaded: available, but only on the disk. A "hole" is a span of sequences that may have such messages;
//   held:     with a consumer.
// Memory grows with the cache and with what consumers hold, never with what is unloaded.
class Subqueue {
 public:
  struct Next {
    std::uint64_t sequence = 0;
    const StoredMessage* stored = nullptr;  // Null if a hole starts or goes on here.
  };

  Subqueue(Cache::Share& cache, MemoryBudget& memory, SubqueueTally tally);

  [[nodiscard]] std::uint64_t available() const { return ready_.size() + unloaded_; }
  [[nodiscard]] std::uint64_t count() const { return available() + held_.size() + incoming_count_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t held_bytes() const { return held_bytes_; }
  [[nodiscard]] std::uint64_t next_sequence() const { return next_sequence_; }
  [[nodiscard]] const SequenceMap<Held>& held() const { return held_; }
  [[nodiscard]] Held* find_held(std::uint64_t sequence) { return held_.find(sequence); }
  [[nodiscard]] std::optional<WallTime> oldest() const;
  SubqueueTally tally();

  // The message gets next_sequence().
  void add(StoredMessage stored, Batch batch);
  // Makes the messages of committed batches available, and keeps them in memory if they are `wanted` soon.
  void admit(Batch committed, bool wanted);

  // The first available message from `from` on.
  [[nodiscard]] std::optional<Next> next(std::uint64_t from) const;
  void take(std::uint64_t sequence, const Held& held);
  // The same for an available message that may be unloaded.
  void take_available(std::uint64_t sequence, const Held& held);
  void put_back(std::uint64_t sequence);
  void remove(std::uint64_t sequence, Batch batch);
  // Drops the available messages, and returns spans that cover them and no other.
  std::vector<Span> purge();

  // The rest of the hole at `from`.
  [[nodiscard]] Span hole_from(std::uint64_t from) const;
  // The start of the first hole, if it is at the head and the age of its first message is unknown.
  [[nodiscard]] std::optional<std::uint64_t> unknown_head() const;
  // `page` is all that the disk had in `span`.
  void fill(Span span, Page page);
  // These drop ready messages from memory: all, or those whose payload was not read.
  void evict();
  void evict_heads();
  // Call it once no read that is under way can still see the rows that batches up to `batch` removed.
  void forget_removals(Batch batch);

 private:
  struct Hole {
    std::uint64_t to = 0;
    WallTime oldest{};
    bool exact = true;  // If false, `oldest` is only a lower bound.
  };
  struct Incoming {
    Batch batch{};
    std::uint64_t first = 0;
    std::vector<StoredMessage> messages;
  };
  struct Removal {
    Batch batch{};
    std::uint64_t sequence = 0;
  };

  [[nodiscard]] std::uint64_t committed_end() const { return next_sequence_ - incoming_count_; }
  [[nodiscard]] std::map<std::uint64_t, Hole>::const_iterator hole_reaching(std::uint64_t sequence) const;
  void keep(std::uint64_t sequence, StoredMessage stored);
  void unload(std::uint64_t sequence, WallTime sent_at);
  void close_holes(Span span, std::optional<WallTime> last_seen);
  void recount_bytes();
  void count_memory();
  [[nodiscard]] std::uint64_t first_used_from(std::uint64_t sequence) const;
  [[nodiscard]] std::uint64_t used_end_within(std::uint64_t sequence) const;
  void tighten_spans();

  Cache::Share& cache_;
  Reservation records_;  // For held_ and holes_.
  std::uint8_t number_;
  std::uint64_t next_sequence_;
  std::uint64_t bytes_;

  std::list<Incoming> incoming_;
  std::uint64_t incoming_count_ = 0;
  std::map<std::uint64_t, StoredMessage> ready_;
  std::map<std::uint64_t, Hole> holes_;  // By their start. They may also cover messages in other states.
  std::uint64_t unloaded_;
  SequenceMap<Held> held_;
  std::uint64_t held_bytes_ = 0;
  std::vector<Removal> removals_;  // The disk shows a message until its removal is committed.

  std::vector<Span> spans_;
  std::uint64_t removed_since_spans_ = 0;
};

}  // namespace baton::queues
