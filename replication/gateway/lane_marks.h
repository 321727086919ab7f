#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>

#include "journal/tables.h"
#include "replication/gateway/definition.h"
#include "replication/gateway/parcel.h"

namespace baton::gateway {

// How far a receiver has applied each lane of one sender. Every link brings a lane's messages in order, from
// one that is not beyond its mark, so however links interleave, taking what is new keeps order and leaves no
// gap.
class LaneMarks {
 public:
  // The journal counts too, since a cloned directory has the same senders and other messages.
  LaneMarks(JournalId sending_journal, SenderId sender);

  [[nodiscard]] const std::string& key_prefix() const { return key_prefix_; }
  [[nodiscard]] Scan scan() const;
  // False if a row is damaged or in a newer format.
  [[nodiscard]] bool load(const Rows& rows);

  // Whether the message is new. If it is, the mark moves past it.
  [[nodiscard]] bool advance(std::uint8_t lane, std::uint64_t sequence, WallTime taken_at);
  // The marks of the lanes that advance() was asked about since the last call.
  [[nodiscard]] Changes take_changes();

 private:
  struct Mark {
    std::uint64_t sequence = 0;
    // A sender restored from a backup uses sequences again. What it took after everything that we have
    // applied cannot be a repeat, whatever its sequence.
    WallTime latest = WallTime::min();
  };

  std::string key_prefix_;
  std::array<Mark, kLanes> marks_;
  std::bitset<kLanes> touched_;
};

}  // namespace baton::gateway
