#include "broker/queues/duplicates.h"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>
#include <utility>

#include "broker/message/refused.h"
#include "broker/queues/stored.h"

namespace baton::queues {
namespace {

constexpr std::uint64_t kBeyondSlots = std::numeric_limits<std::uint64_t>::max();

constexpr int kIdsPerStep = 2048;
constexpr std::size_t kMaxWindowsBeingRead = 4;
// An ID takes an entry in a deque, and a node and a bucket in a hash table.
constexpr std::uint64_t kBytesPerId = 72;
constexpr std::uint64_t kTrimsUntilIdle = 10;
constexpr std::uint64_t kQuotasBeforePause = 4;
// Freeing the IDs one by one takes time.
constexpr std::uint64_t kMaxBytesPerTrim = 16 * kMiB;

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

std::shared_ptr<Duplicates::Window> Duplicates::new_window(std::string address, bool loaded) {
  return std::make_shared<Window>(
      Window{.address = std::move(address), .loaded = loaded, .charge = MemoryQuota::Charge(quota_)});
}

void Duplicates::restore(std::string address) {
  auto window = new_window(address, false);
  windows_[std::move(address)] = std::move(window);
}

void Duplicates::on_used(Window& window) {
  window.used_at_trim = trims_;
  window.used_in = batcher_.open();
  window.charge.resize(window.in_order.size() * kBytesPerId);
}

void Duplicates::pin(std::string_view address, Pins& pins) {
  const auto found = windows_.find(address);
  if (found != windows_.end() && pins.windows.insert(found->second).second)
    pins.bytes += found->second->charge.bytes();
}

void Duplicates::trim() {
  ++trims_;
  // Far over the quota, windows are read so slowly that the earlier ones become idle and can be dropped.
  if (!to_read_.empty() && being_read_.empty()) start_next_read();
  if (quota_.has_room()) return;
  std::vector<std::shared_ptr<Window>*> idle;
  for (auto& [address, window] : windows_) {
    const bool pinned = window.use_count() > 1;
    if (window->loaded && !pinned && window->used_at_trim + kTrimsUntilIdle < trims_ &&
        window->used_in <= batcher_.committed()) {
      idle.push_back(&window);
    }
  }
  std::ranges::stable_sort(idle, {}, [](const auto* window) { return (*window)->used_at_trim; });
  const std::uint64_t used_before = quota_.used();
  for (std::shared_ptr<Window>* window : idle) {
    if (quota_.has_room() || used_before - quota_.used() >= kMaxBytesPerTrim) break;
    *window = new_window((*window)->address, false);
  }
  pause_if_too_large();
}

void Duplicates::pause_if_too_large() {
  // Two full windows are always allowed. Else a large one could be dropped again before it was ever used.
  if (quota_.used() <= kQuotasBeforePause * quota_.limit() || quota_.used() / kBytesPerId / 2 <= window_size_)
    return;
  // Producers get as long between two pauses as it takes a window to become idle.
  if (trims_ >= pause_ends_at_trim_ + kTrimsUntilIdle) pause_ends_at_trim_ = trims_ + 2 * kTrimsUntilIdle;
}

bool Duplicates::prepare(std::string_view address, Task then) {
  const auto found = windows_.find(address);
  if (found == windows_.end()) return true;
  found->second->used_at_trim = trims_;
  if (found->second->loaded) return true;
  found->second->waiting.push_back(std::move(then));
  if (found->second->waiting.size() == 1) to_read_.push_back(found->second);
  start_reads();
  return false;
}

void Duplicates::start_reads() {
  while (!to_read_.empty() && being_read_.size() < kMaxWindowsBeingRead && !quota_.far_exceeded())
    start_next_read();
}

void Duplicates::start_next_read() {
  being_read_.insert(to_read_.front());
  read_from(to_read_.front(), 0);
  to_read_.pop_front();
}

void Duplicates::read_from(const std::shared_ptr<Window>& window, std::uint64_t slot) {
  // The journal may keep the callback for longer than the quota exists, so it must not own the window.
  const auto on_rows = [this, weak = std::weak_ptr(window)](const Rows& page) {
    const std::shared_ptr<Window> read = weak.lock();
    for (const Row& row : page.rows) {
      ByteReader value(row.value);
      const auto serial = value.fixed<std::uint64_t>();
      read->stored[serial] = {{value.fixed<std::uint64_t>(), value.fixed<std::uint64_t>()},
                              last_number(row.key)};
      read->next_serial = std::max(read->next_serial, serial + 1);
      read->unused_slot = last_number(row.key) + 1;
    }
    read->charge.resize(read->stored.size() * kBytesPerId);
    if (page.more) return read_from(read, read->unused_slot);
    take_in(read);
  };
  disk_.scan_state({.from = slot_key(window->address, slot), .to = slot_key(window->address, kBeyondSlots)},
                   on_rows);
}

// Takes the newest IDs first, so that the oldest are the ones dropped if the window has been made smaller.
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
  on_used(*window);
  being_read_.erase(window);
  start_reads();
  batcher_.hurry();  // It can leave memory again only once the open batch is committed.
  for (const Task& task : std::exchange(window->waiting, {})) task();
}

bool Duplicates::contains(std::string_view address, std::string_view id) {
  const auto found = windows_.find(address);
  if (found == windows_.end()) return false;
  if (!found->second->loaded)
    throw Refused(Refused::Why::kLimit,
                  "the duplicate IDs of '{}' are not in memory (limits.max_memory): send it again", address);
  on_used(*found->second);
  return found->second->digests.contains(digest_of(id));
}

void Duplicates::add(std::string_view address, std::string_view id) {
  auto found = windows_.find(address);
  if (found == windows_.end()) {
    found = windows_.emplace(address, new_window(std::string(address), true)).first;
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
  on_used(window);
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
