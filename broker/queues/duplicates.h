#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/ids.h"
#include "base/slicer.h"
#include "broker/queues/disk_reader.h"
#include "broker/queues/memory_quota.h"
#include "broker/state/batcher.h"

namespace baton::queues {

// The last duplicate IDs of each address, called its window. A window is read from the disk when it is first
// needed, so a takeover does not wait for it. Idle windows leave memory again when their quota is used up.
class Duplicates {
 public:
  // Keeps windows in memory for an operation that takes several turns of the loop.
  struct Pins {
    std::unordered_set<Handle> windows;
    std::uint64_t bytes = 0;
  };

  Duplicates(Slicer& slicer, Batcher& batcher, DiskReader& disk, MemoryQuota& quota,
             std::uint64_t window_size)
      : slicer_(slicer), batcher_(batcher), disk_(disk), quota_(quota), window_size_(window_size) {}

  // The journal has a window for this address.
  void restore(std::string address);

  // Whether the address's window is in memory, as the calls below need. If not, `then` is called once it is.
  bool prepare(std::string_view address, Task then);
  void pin(std::string_view address, Pins& pins);
  // Throws Refused if the window has left memory since prepare().
  [[nodiscard]] bool contains(std::string_view address, std::string_view id);
  // Does nothing for an ID that it contains.
  void add(std::string_view address, std::string_view id);

  // Deletes the address's window.
  void forget(std::string_view address);
  // Drops idle windows from memory while the quota is exceeded. Call it about ten times a second.
  void trim();
  // Windows that are in use cannot be dropped. If they take far too much, this is true for a while, and no
  // producer may publish, so that they become idle.
  [[nodiscard]] bool pauses_producers() const { return trims_ < pause_ends_at_trim_; }

 private:
  // The first half of an ID's SHA-256.
  using Digest = Uuid;
  struct DigestHash {
    std::size_t operator()(const Digest& digest) const noexcept { return digest.low; }
  };
  struct Entry {
    Digest digest;
    std::uint64_t slot = 0;
  };

  struct Window {
    std::string address;
    bool loaded = true;
    bool forgotten = false;
    std::vector<Task> waiting;
    // While it is being read: the rows that are still to be taken in, by serial number.
    std::map<std::uint64_t, Entry> stored;
    std::uint64_t next_serial = 0;
    std::uint64_t unused_slot = 0;  // No row has this slot, or a higher one.
    std::deque<Entry> in_order;     // The oldest first.
    std::unordered_set<Digest, DigestHash> digests;
    MemoryQuota::Charge charge;
    std::uint64_t used_at_trim = 0;  // The value of trims_ when it was last used.
    Batch used_in{};                 // Until this is committed, the disk may lack some of its IDs.
  };

  static Digest digest_of(std::string_view id);
  std::shared_ptr<Window> new_window(std::string address, bool loaded);
  void on_used(Window& window);
  void pause_if_too_large();
  void start_reads();
  void start_next_read();
  void read_from(const std::shared_ptr<Window>& window, std::uint64_t slot);
  void take_in(const std::shared_ptr<Window>& window);

  Slicer& slicer_;
  Batcher& batcher_;
  DiskReader& disk_;
  MemoryQuota& quota_;
  std::uint64_t trims_ = 0;
  std::uint64_t pause_ends_at_trim_ = 0;
  std::uint64_t window_size_;
  std::map<std::string, std::shared_ptr<Window>, std::less<>> windows_;
  std::deque<std::shared_ptr<Window>> to_read_;
  std::unordered_set<std::shared_ptr<Window>> being_read_;
};

}  // namespace baton::queues
