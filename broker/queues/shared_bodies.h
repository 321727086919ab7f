#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "broker/queues/body_reader.h"
#include "broker/queues/disk_reader.h"
#include "broker/queues/part_store.h"
#include "broker/queues/stored_message.h"
#include "broker/state/batcher.h"

namespace baton::queues {

// Stores a body in a row of its own, to which the rows of any number of queues refer, and removes it when the
// last of those is gone. A streamed message always has such a body, and its parts go with that.
//
// An entry that adds or removes references only notes that. A collector later applies the notes to the stored
// counts, one round at a time, so no count is kept in memory.
class SharedBodies {
 public:
  SharedBodies(Scheduler& loop, Batcher& batcher, DiskReader& disk, BodyReader& in_memory, PartStore& parts)
      : loop_(loop), batcher_(batcher), disk_(disk), in_memory_(in_memory), parts_(parts) {}

  // From feature level 2, a payload of this size gets a row of its own even for one queue if it is likely to
  // be moved, so that no move has to write it again. A smaller one costs less to write again than to count.
  static constexpr std::uint64_t kLargeBodyBytes = 32 * kKiB;
  // From this size it always does, since writing it again would take much memory and disk at once. Others
  // stay in their queue's row until their first move: RocksDB compacts one range of keys with fewer writes
  // than two.
  static constexpr std::uint64_t kHugeBodyBytes = 4 * kMiB;

  // Resumes collecting where the last live member stopped.
  void start(std::uint64_t first_uncollected);

  // Says how `rows` new rows are to store the message, and counts their references. The caller must write
  // them in the open batch.
  [[nodiscard]] StoredMessage share(Message message, std::uint64_t rows, bool likely_to_move);
  // Stores the payload in a body with so many references, which are the caller's.
  [[nodiscard]] Reference store(Message& message, std::uint64_t references = 1);
  // As share(), for a message that is being moved. `body` is what Queue::remove() returned for it.
  [[nodiscard]] StoredMessage share_moved(Message message, std::uint64_t rows, Reference body);
  // The open batch removes a row that refers to this body.
  void release(std::uint64_t body_id) { note(body_id, -1); }

  // How many bytes of payload a move of such a message writes.
  [[nodiscard]] std::uint64_t bytes_to_move(std::uint64_t body_id, std::uint64_t size) const {
    return body_id != 0 && rows_can_have_heads() ? 0 : size;
  }

 private:
  struct Note {
    std::uint64_t body_id = 0;
    std::int64_t change = 0;
  };

  [[nodiscard]] bool rows_can_have_heads() const { return batcher_.feature_level() >= FeatureLevel::k2; }
  void note(std::uint64_t body_id, std::int64_t change);
  void write_notes(std::uint64_t row_id);
  void collect_soon();
  void collect(Rows notes);
  void apply(const std::map<std::uint64_t, std::int64_t>& changes, const Tables::Values& counts);
  void end_round();

  Scheduler& loop_;
  Batcher& batcher_;
  DiskReader& disk_;
  BodyReader& in_memory_;
  PartStore& parts_;
  std::vector<Note> notes_;  // Of the open batch.
  std::uint64_t first_uncollected_ = 0;
  Handle round_;  // Set from the planning of a round to its end.
  bool another_round_ = false;
};

}  // namespace baton::queues
