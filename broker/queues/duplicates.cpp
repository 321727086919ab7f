#include "broker/queues/duplicates.h"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/assert.h"
#include "broker/queues/stored.h"

namespace baton::queues {
namespace {

constexpr std::uint64_t kBeyondSlots = std::numeric_limits<std::uint64_t>::max();

// A window is a ring of slots that are overwritten, so it leaves no tombstones. Each holds a serial number
// and a digest.
std::string slot_key(std::string_view address, std::uint64_t slot) {
  std::string key = state_key(StateRow::kDuplicateId);
  put_sized(key, address);
  put_fixed(key, slot);
  return key;
}

std::string window_key(std::string_view address) {
  return state_key(StateRow::kDeduplicated).append(address);
}

}  // namespace

Duplicates::Digest Duplicates::digest_of(std::string_view id) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(id.data()), id.size(), hash.data());
  ByteReader bytes({reinterpret_cast<const char*>(hash.data()), hash.size()});
  return {bytes.fixed<std::uint64_t>(), bytes.fixed<std::uint64_t>()};
}

void Duplicates::restore(std::string address) {
  windows_[std::move(address)] = std::make_shared<Window>(Window{.loaded = false});
}

bool Duplicates::prepare(std::string_view address, Task then) {
  const auto found = windows_.find(address);
  if (found == windows_.end() || found->second->loaded) return true;
  found->second->waiting.push_back(std::move(then));
  if (found->second->waiting.size() == 1) {
    loader_.scan_state(
        slot_key(address, 0), slot_key(address, kBeyondSlots),
        [this, window = found->second](std::vector<Row> rows) { load(*window, std::move(rows)); });
  }
  return false;
}

void Duplicates::load(Window& window, std::vector<Row> rows) {
  std::sort(rows.begin(), rows.end(), [](const Row& a, const Row& b) { return a.value < b.value; });
  for (const Row& row : rows) {
    ByteReader value(row.value);
    window.next_serial = value.fixed<std::uint64_t>() + 1;
    remember(window, {value.fixed<std::uint64_t>(), value.fixed<std::uint64_t>()});
  }
  window.loaded = true;
  for (const Task& task : std::exchange(window.waiting, {})) task();
}

void Duplicates::remember(Window& window, Digest digest) const {
  if (!window.digests.insert(digest).second) return;
  window.in_order.push_back(digest);
  if (window.in_order.size() <= window_size_) return;
  window.digests.erase(window.in_order.front());
  window.in_order.pop_front();
}

bool Duplicates::contains(std::string_view address, std::string_view id) const {
  const auto found = windows_.find(address);
  if (found == windows_.end()) return false;
  BATON_ASSERT(found->second->loaded, "the duplicate IDs of {} were not prepared", address);
  return found->second->digests.contains(digest_of(id));
}

void Duplicates::add(std::string_view address, std::string_view id) {
  auto found = windows_.find(address);
  if (found == windows_.end()) {
    found = windows_.emplace(address, std::make_shared<Window>()).first;
    batcher_.changes().put(window_key(address), {});
  }
  Window& window = *found->second;
  const Digest digest = digest_of(id);
  remember(window, digest);
  std::string value;
  for (const std::uint64_t number : {window.next_serial, digest.high, digest.low}) put_fixed(value, number);
  batcher_.changes().put(slot_key(address, window.next_serial++ % window_size_), value);
}

void Duplicates::forget(std::string_view address) {
  const auto found = windows_.find(address);
  if (found == windows_.end()) return;
  batcher_.changes().erase(window_key(address));
  batcher_.changes().erase_range(slot_key(address, 0), slot_key(address, kBeyondSlots));
  windows_.erase(found);
}

}  // namespace baton::queues
