#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "base/address.h"
#include "base/scheduler.h"

namespace baton {

// The source that a client counts under: its IPv4 address, or the first 64 bits of its IPv6 address, since
// one machine can use all the addresses of such a network.
std::string source_of(const Address& remote);

// Counts the items that share a limit, by their source, and chooses the one to drop when the limit is
// reached. A source that floods then loses its own items, and other sources keep theirs. It must outlive its
// handles.
class SourceLimit {
 public:
  // Counts one more, until the handle is dropped or evict_one() calls `evict`.
  [[nodiscard]] Handle add(const std::string& source, Task evict);
  // Evicts the oldest item of the source that has the most. There must be an item.
  void evict_one();
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  using ByArrival = std::map<std::uint64_t, Task>;
  // Lowest for the source that has most, and among equals for the one with the oldest.
  using Rank = std::pair<std::int64_t, std::uint64_t>;

  static Rank rank_of(const ByArrival& counted);
  void remove(const std::string& source, std::uint64_t arrival);

  std::map<std::string, ByArrival> sources_;
  std::map<Rank, std::string> ranking_;
  std::uint64_t arrivals_ = 0;
  std::size_t size_ = 0;
};

}  // namespace baton
