#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <unordered_map>

namespace baton::queues {

// Which reader each of a queue's message groups is pinned to. Groups beyond the limit share buckets, so the
// table is bounded and a group still has one reader.
class Groups {
 public:
  static constexpr std::size_t kMaxGroups = 65'536;
  static constexpr std::size_t kBuckets = 1024;

  // For the message at `sequence` of its lane: pins the group to the reader unless another has it, and tells
  // whether this one has it now.
  bool claim(std::string_view group, std::uint64_t reader_id, std::uint64_t sequence) {
    Pin& pin = find_or_pin(std::hash<std::string_view>{}(group), reader_id);
    if (pin.reader_id == reader_id) return true;
    pin.first_denied = std::min(pin.first_denied.value_or(sequence), sequence);
    return false;
  }

  // Frees the group. Returns the lowest sequence that another reader was denied, if any was.
  std::optional<std::uint64_t> end(std::string_view group) {
    const auto freed = groups_.extract(std::hash<std::string_view>{}(group));
    return freed ? freed.mapped().first_denied : std::nullopt;
  }

  // Tells whether any group became free.
  bool free_all_of(std::uint64_t reader_id) {
    const auto pinned = [reader_id](const auto& pin) { return pin.second.reader_id == reader_id; };
    return std::erase_if(groups_, pinned) + std::erase_if(buckets_, pinned) != 0;
  }

 private:
  struct Pin {
    std::uint64_t reader_id = 0;
    std::optional<std::uint64_t> first_denied;
  };

  Pin& find_or_pin(std::size_t hash, std::uint64_t reader_id) {
    if (const auto pin = groups_.find(hash); pin != groups_.end()) return pin->second;
    if (groups_.size() >= kMaxGroups || buckets_.contains(hash % kBuckets))
      return buckets_.try_emplace(hash % kBuckets, Pin{reader_id}).first->second;
    return groups_.emplace(hash, Pin{reader_id}).first->second;
  }

  std::unordered_map<std::size_t, Pin> groups_;
  std::unordered_map<std::size_t, Pin> buckets_;
};

}  // namespace baton::queues
