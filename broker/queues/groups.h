#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <unordered_map>

namespace baton::queues {

// Which reader each of a queue's message groups is pinned to. Groups beyond the limit share buckets, so the
// table is bounded and a group still has one reader.
class Groups {
 public:
  static constexpr std::size_t kMaxGroups = 65'536;
  static constexpr std::size_t kBuckets = 1024;

  // Pins the group to the reader unless another has it, and tells whether this one has it now.
  bool claim(std::string_view group, std::uint64_t reader_id) {
    const std::size_t hash = std::hash<std::string_view>{}(group);
    if (const auto pin = groups_.find(hash); pin != groups_.end()) return pin->second == reader_id;
    if (groups_.size() >= kMaxGroups || buckets_.contains(hash % kBuckets))
      return buckets_.try_emplace(hash % kBuckets, reader_id).first->second == reader_id;
    groups_.emplace(hash, reader_id);
    return true;
  }

  // These tell whether any group became free.
  bool end(std::string_view group) { return groups_.erase(std::hash<std::string_view>{}(group)) != 0; }
  bool free_all_of(std::uint64_t reader_id) {
    const auto pinned = [reader_id](const auto& pin) { return pin.second == reader_id; };
    return std::erase_if(groups_, pinned) + std::erase_if(buckets_, pinned) != 0;
  }

 private:
  std::unordered_map<std::size_t, std::uint64_t> groups_;
  std::unordered_map<std::size_t, std::uint64_t> buckets_;
};

}  // namespace baton::queues
