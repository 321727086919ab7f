#pragma once

#include <cstdint>
#include <map>

#include "broker/message/message.h"
#include "broker/state/batcher.h"

namespace baton::queues {

// Writes and removes the rows of streamed messages' parts.
//
// Parts belong to the shared body that has their ID. While there is no such body, they are loose: a row of
// StateRow::kLooseParts lists them, and they are removed once nobody holds them, or by the next live member.
class PartStore {
 public:
  PartStore(Scheduler& loop, Batcher& batcher) : loop_(loop), batcher_(batcher) {}

  // Keeps the parts with that ID in the journal, even if they are loose, until the handle is dropped.
  [[nodiscard]] Handle hold(std::uint64_t id);
  // Stores the next of these loose parts, which must be held.
  void add(Parts& parts, const Buffer& bytes);
  // True while so many parts wait for their commit that another would delay other clients' messages.
  [[nodiscard]] bool busy() const;

  // The open batch stores the parts' body.
  void on_body_stored(std::uint64_t id);
  // The open batch removes the body that these parts belong to.
  void on_body_removed(std::uint64_t id, std::uint64_t count);
  // For loose parts that nobody holds.
  void remove(std::uint64_t id, std::uint64_t count);

 private:
  struct Holds {
    std::uint64_t holders = 0;
    std::uint64_t loose_parts = 0;
  };

  void mark_loose(std::uint64_t id, std::uint64_t count);
  void release(std::uint64_t id);

  Scheduler& loop_;
  Batcher& batcher_;
  std::map<std::uint64_t, Holds> held_;
  std::uint64_t uncommitted_ = 0;
  Lifetime lifetime_;
};

}  // namespace baton::queues
