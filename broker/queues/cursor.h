#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>

namespace baton::queues {

// How far one reader has searched one lane, and what it must look at again.
struct Cursor {
  static constexpr std::size_t kMaxRevisits = 4096;

  std::uint64_t position = 0;  // It has looked at everything before this.
  std::uint64_t end = std::numeric_limits<std::uint64_t>::max();
  // Messages that came back behind the position. Going back for them could mean searching a deep queue again.
  std::set<std::uint64_t> revisits;
  bool has_skipped = false;
  std::optional<std::uint64_t> first_skipped_group;

  void on_put_back(std::uint64_t sequence) {
    if (sequence >= position) return;
    if (!has_skipped) return rewind(sequence);
    revisits.insert(sequence);
    if (revisits.size() > kMaxRevisits) rewind(*revisits.begin());
  }

  // The message belongs to another reader's group.
  void skip_group(std::uint64_t sequence) {
    first_skipped_group = std::min(first_skipped_group.value_or(sequence), sequence);
  }

  void revisit_groups(std::uint64_t from) {
    if (first_skipped_group) rewind(std::max(from, *first_skipped_group));
    if (from == 0) first_skipped_group.reset();
  }

  void rewind(std::uint64_t sequence) {
    position = std::min(position, sequence);
    revisits.erase(revisits.lower_bound(position), revisits.end());
  }
};

}  // namespace baton::queues
