#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/assert.h"
#include "broker/queues/memory_quota.h"

namespace baton::queues {

// An ordered map from sequences to values, for sequences that mostly lie close together. Its tree has one
// node for each block of 64 sequences, so it still fits the processor's cache with a million values.
// A value keeps its address until it is extracted.
template <typename Value>
class SequenceMap {
 public:
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  // About how much memory it takes.
  [[nodiscard]] std::uint64_t bytes() const {
    return size_ * (2 * sizeof(void*) + sizeof(Value)) + blocks_.size() * (kMapNodeBytes + sizeof(Block));
  }

  [[nodiscard]] const Value* find(std::uint64_t sequence) const { return value_at(sequence); }
  [[nodiscard]] Value* find(std::uint64_t sequence) { return value_at(sequence); }

  // The lowest sequence in the map that is `sequence` or more.
  [[nodiscard]] std::optional<std::uint64_t> first_from(std::uint64_t sequence) const {
    for (auto block = blocks_.lower_bound(start_of(sequence)); block != blocks_.end(); ++block) {
      const std::uint64_t excluded = block->first == start_of(sequence) ? bits_below(sequence) : 0;
      if (const std::uint64_t bits = block->second.used & ~excluded)
        return block->first + std::countr_zero(bits);
    }
    return std::nullopt;
  }

  // The highest sequence in the map that is less than `sequence`.
  [[nodiscard]] std::optional<std::uint64_t> last_before(std::uint64_t sequence) const {
    for (auto block = std::reverse_iterator(blocks_.upper_bound(sequence)); block != blocks_.rend();
         ++block) {
      const std::uint64_t included = block->first == start_of(sequence) ? bits_below(sequence) : ~0ULL;
      if (const std::uint64_t bits = block->second.used & included)
        return block->first + std::bit_width(bits) - 1;
    }
    return std::nullopt;
  }

  // Calls `visit(sequence, value)` in order. It must not change the map.
  void for_each(const auto& visit) const {
    for (const auto& [start, block] : blocks_) {
      std::uint64_t left = block.used;
      for (const auto& value : block.values) {
        visit(start + std::countr_zero(left), std::as_const(*value));
        left &= left - 1;
      }
    }
  }

  void insert(std::uint64_t sequence, const Value& value) {
    Block& block = blocks_.try_emplace(blocks_.end(), start_of(sequence))->second;
    BATON_ASSERT(!block.has(sequence), "sequence {}", sequence);
    block.values.insert(block.position_of(sequence), std::make_unique<Value>(value));
    block.used |= bit_of(sequence);
    ++size_;
  }

  Value extract(std::uint64_t sequence) {
    const auto found = blocks_.find(start_of(sequence));
    BATON_ASSERT(found != blocks_.end() && found->second.has(sequence), "sequence {}", sequence);
    Block& block = found->second;
    const auto position = block.position_of(sequence);
    Value value = std::move(**position);
    block.values.erase(position);
    block.used &= ~bit_of(sequence);
    --size_;
    if (block.used == 0) {
      blocks_.erase(found);
    } else if (block.values.size() * 8 <= block.values.capacity()) {
      block.values.shrink_to_fit();  // bytes() does not count spare capacity.
    }
    return value;
  }

 private:
  static constexpr std::uint64_t kBlockSize = 64;

  static std::uint64_t start_of(std::uint64_t sequence) { return sequence - sequence % kBlockSize; }
  static std::uint64_t bit_of(std::uint64_t sequence) { return 1ULL << (sequence % kBlockSize); }
  static std::uint64_t bits_below(std::uint64_t sequence) { return bit_of(sequence) - 1; }

  struct Block {
    std::uint64_t used = 0;                      // One bit for each of its sequences. Never 0 in the tree.
    std::vector<std::unique_ptr<Value>> values;  // One for each bit that is set, in order.

    [[nodiscard]] bool has(std::uint64_t sequence) const { return (used & bit_of(sequence)) != 0; }
    [[nodiscard]] auto position_of(std::uint64_t sequence) const {
      return values.begin() + std::popcount(used & bits_below(sequence));
    }
  };

  [[nodiscard]] Value* value_at(std::uint64_t sequence) const {
    const auto found = blocks_.find(start_of(sequence));
    if (found == blocks_.end() || !found->second.has(sequence)) return nullptr;
    return found->second.position_of(sequence)->get();
  }

  std::map<std::uint64_t, Block> blocks_;  // By their first sequence.
  std::uint64_t size_ = 0;
};

}  // namespace baton::queues
