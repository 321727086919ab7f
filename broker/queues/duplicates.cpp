#include "broker/queues/duplicates.h"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>
#include <utility>

#include "base/assert.h"
#include "broker/queues/stored.h"

namespace baton::queues {
namespace {

constexpr std::uint64_t kBeyondSlots = std::numeric_limits<std::uint64_t>::max();

constexpr int kIdsPerStep = 2048;

// A new ID overwrites the slot of the oldest, so a window leaves no tombstones. Each slot holds a serial
// number and a digest. The serial numbers give the order, whatever the window's size was when they were
// written.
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
  auto window = std::make_shared<Window>(Window{.address = address, .loaded = false});
  windows_[std::move(address)] = std::move(window);
}

bool Duplicates::prepare(std::string_view address, Task then) {
  const auto found = windows_.find(address);
  if (found == windows_.end() || found->second->loaded) return true;
  found->second->waiting.push_back(std::move(then));
  if (found->second->waiting.size() == 1) read_from(found->second, 0);
  return false;
}

void Duplicates::read_from(const std::shared_ptr<Window>& window, std::uint64_t slot) {
  const auto on_rows = [this, window](const Rows& page) {
    for (const Row& row : page.rows) {
      ByteReader value(row.value);
      const auto serial = value.fixed<std::uint64_t>();
      window->stored[serial] = {{value.fixed<std::uint64_t>(), value.fixed<std::uint64_t>()},
                                last_number(row.key)};
      window->next_serial = std::max(window->next_serial, serial + 1);
      window->unused_slot = last_number(row.key) + 1;
    }
    page.more ? read_from(window, window->unused_slot) : take_in(window);
  };
  loader_.scan({.from = slot_key(window->address, slot), .to = slot_key(window->address, kBeyondSlots)},
               on_rows);
}

// The newest come first, so that what a smaller window has no room for is the oldest.
void Duplicates::take_in(const std::shared_ptr<Window>& window) {
  if (window->forgotten) window->stored.clear();
  for (int step = 0; !window->stored.empty(); ++step) {
    if (step == kIdsPerStep) return slicer_.post([this, window] { take_in(window); });
    const Entry entry = window->stored.extract(std::prev(window->stored.end())).mapped();
    if (window->in_order.size() < window_size_ && window->digests.insert(entry.digest).second) {
      window->in_order.push_front(entry);
    } else {
      batcher_.changes().erase(slot_key(window->address, entry.slot));
    }
  }
  window->loaded = true;
  for (const Task& task : std::exchange(window->waiting, {})) task();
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
    found = windows_.emplace(address, std::make_shared<Window>(Window{std::string(address)})).first;
    batcher_.changes().put(window_key(address), {});
  }
  Window& window = *found->second;
  const Digest digest = digest_of(id);
  if (!window.digests.insert(digest).second) return;
  const bool full = window.in_order.size() >= window_size_;
  window.in_order.push_back({digest, full ? window.in_order.front().slot : window.unused_slot++});
  if (full) {
    window.digests.erase(window.in_order.front().digest);
    window.in_order.pop_front();
  }
  std::string value;
  for (const std::uint64_t number : {window.next_serial++, digest.high, digest.low}) put_fixed(value, number);
  batcher_.changes().put(slot_key(address, window.in_order.back().slot), value);
}

void Duplicates::forget(std::string_view address) {
  const auto found = windows_.find(address);
  if (found == windows_.end()) return;
  batcher_.changes().erase(window_key(address));
  batcher_.changes().erase_range(slot_key(address, 0), slot_key(address, kBeyondSlots));
  found->second->forgotten = true;
  windows_.erase(found);
}

}  // namespace baton::queues
