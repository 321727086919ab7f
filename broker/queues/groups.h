#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "broker/queues/memory_quota.h"
#include "broker/queues/stored.h"

namespace baton::queues {

// Which reader each of a queue's message groups is pinned to. Groups beyond the limit or the quota share a
// pin with others, so the table is bounded and a group still has only one reader.
class Groups {
 public:
  static constexpr std::size_t kMaxGroups = 65'536;
  static constexpr std::size_t kBuckets = 1024;

  // Called when a group becomes free, with the messages that other readers skipped while it was pinned.
  using OnFreed = std::function<void(std::uint8_t subqueue, Span passed_over)>;

  Groups(MemoryQuota& quota, OnFreed on_freed)
      : quota_(quota), charge_(quota), on_freed_(std::move(on_freed)) {}

  // Pins the group of the message at `place` to the reader unless another has it, and tells whether this one
  // has it now. `takes_all` says that the reader leaves out none of its groups' messages.
  bool claim(std::string_view group, Place place, std::uint64_t reader_id, bool takes_all);

  void end(std::string_view group);
  void free_all_of(std::uint64_t reader_id);

 private:
  // A group's hash with the highest bit set, or a bucket's number, or kAllOthers.
  using Key = std::uint64_t;
  static constexpr Key kAllOthers = kBuckets;

  struct Pin {
    std::uint64_t reader_id = 0;
    std::map<std::uint8_t, Span> passed_over;  // By subqueue.
  };

  static Key key_of(std::string_view group);
  [[nodiscard]] Key pin_key(Key group) const;
  Pin& find_or_pin(Key key, std::uint64_t reader_id);
  void unpin(Key key);

  MemoryQuota& quota_;
  MemoryQuota::Charge charge_;
  OnFreed on_freed_;
  std::unordered_map<Key, Pin> pins_;
  std::unordered_map<std::uint64_t, std::unordered_set<Key>> by_reader_;
};

}  // namespace baton::queues
