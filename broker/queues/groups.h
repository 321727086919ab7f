#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "broker/queues/stored.h"

namespace baton::queues {

// Which reader each of a queue's message groups is pinned to. Groups beyond the limit share buckets, so the
// table is bounded and a group still has one reader.
class Groups {
 public:
  static constexpr std::size_t kMaxGroups = 65'536;
  static constexpr std::size_t kBuckets = 1024;

  // Names the messages that other readers passed over while the group was pinned, when it becomes free.
  using OnFreed = std::function<void(std::uint8_t lane, Span passed_over)>;

  explicit Groups(OnFreed on_freed) : on_freed_(std::move(on_freed)) {}

  // Pins the group of the message at `place` to the reader unless another has it, and tells whether this one
  // has it now. `takes_all` says that the reader leaves out none of its groups' messages.
  bool claim(std::string_view group, Place place, std::uint64_t reader_id, bool takes_all);

  void end(std::string_view group);
  void free_all_of(std::uint64_t reader_id);

 private:
  // A bucket's number, or else a group's hash with the highest bit set.
  using Key = std::uint64_t;

  struct Pin {
    std::uint64_t reader_id = 0;
    std::map<std::uint8_t, Span> passed_over;  // By lane.
  };

  static Key key_of(std::string_view group);
  Pin& find_or_pin(Key key, std::uint64_t reader_id);
  void unpin(Key key);

  OnFreed on_freed_;
  std::unordered_map<Key, Pin> pins_;
  std::unordered_map<std::uint64_t, std::unordered_set<Key>> by_reader_;
};

}  // namespace baton::queues
