#include "broker/access/source_limit.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/assert.h"

namespace baton {

std::string source_of(const Address& remote) {
  in6_addr address{};
  if (inet_pton(AF_INET6, remote.host.c_str(), &address) != 1 || IN6_IS_ADDR_V4MAPPED(&address))
    return remote.host;
  std::ranges::fill(std::span(address.s6_addr).last<8>(), 0);
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, &address, text.data(), text.size());
}

SourceLimit::Rank SourceLimit::rank_of(const ByArrival& counted) {
  return {-std::ssize(counted), counted.begin()->first};
}

Handle SourceLimit::add(const std::string& source, Task evict) {
  ByArrival& counted = sources_[source];
  if (!counted.empty()) ranking_.erase(rank_of(counted));
  const std::uint64_t arrival = ++arrivals_;
  counted.emplace(arrival, std::move(evict));
  ranking_.emplace(rank_of(counted), source);
  ++size_;
  return {this, [source, arrival](SourceLimit* limit) { limit->remove(source, arrival); }};
}

void SourceLimit::evict_one() {
  BATON_ASSERT(size_ > 0);
  const std::string source = ranking_.begin()->second;
  const auto [arrival, evict] = *sources_.at(source).begin();
  remove(source, arrival);
  evict();
}

void SourceLimit::remove(const std::string& source, std::uint64_t arrival) {
  const auto found = sources_.find(source);
  if (found == sources_.end() || !found->second.contains(arrival)) return;  // It was evicted.
  ByArrival& counted = found->second;
  ranking_.erase(rank_of(counted));
  counted.erase(arrival);
  --size_;
  if (counted.empty()) {
    sources_.erase(found);
  } else {
    ranking_.emplace(rank_of(counted), source);
  }
}

}  // namespace baton
