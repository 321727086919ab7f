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
#include "broker/queues/loader.h"
#include "broker/state/batcher.h"

namespace baton::queues {

// The last duplicate IDs of each address. A window is read from the disk when it is first needed, so a
// takeover does not wait for it.
class Duplicates {
 public:
  Duplicates(Slicer& slicer, Batcher& batcher, Loader& loader, std::uint64_t window_size)
      : slicer_(slicer), batcher_(batcher), loader_(loader), window_size_(window_size) {}

  // The journal has a window for this address.
  void restore(std::string address);

  // Whether the address's window is in memory, as the calls below need. If not, `then` is called once it is.
  bool prepare(std::string_view address, Task then);
  [[nodiscard]] bool contains(std::string_view address, std::string_view id) const;
  // Does nothing for an ID that it contains.
  void add(std::string_view address, std::string_view id);

  void forget(std::string_view address);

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
    std::map<std::uint64_t, Entry>
        stored;  // While it is loaded: the rows still to take in, by serial number.
    std::uint64_t next_serial = 0;
    std::uint64_t unused_slot = 0;  // No row has this slot, or a higher one.
    std::deque<Entry> in_order;     // The oldest first.
    std::unordered_set<Digest, DigestHash> digests;
  };

  static Digest digest_of(std::string_view id);
  void read_from(const std::shared_ptr<Window>& window, std::uint64_t slot);
  void take_in(const std::shared_ptr<Window>& window);

  Slicer& slicer_;
  Batcher& batcher_;
  Loader& loader_;
  std::uint64_t window_size_;
  std::map<std::string, std::shared_ptr<Window>, std::less<>> windows_;
};

}  // namespace baton::queues
