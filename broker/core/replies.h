#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "broker/core/codec.h"
#include "broker/session/wire.h"

namespace baton::core {

// One session's replies, which go out in the order of the requests however long each takes. A client takes
// the next reply for that of its blocked call, and a confirmation for the success of all before it.
class Replies {
 public:
  // A request's place in that order.
  enum class Turn : std::uint64_t {};

  Replies(session::Wire& wire, MemoryBudget& memory, std::int64_t channel)
      : wire_(wire), channel_(channel), memory_(memory.reserve(0)) {}

  // Each turn must get one answer. A request that wants no reply still keeps later ones waiting.
  [[nodiscard]] Turn reserve(Request request = {});
  // `failure` is null for success.
  void answer(Turn turn, const Exception* failure = nullptr);
  template <typename Fill>
  void answer(Turn turn, Packet type, const Fill& fill) {
    put_packet(output_for(turn), type, channel_, fill);
    finish(turn);
  }
  // Runs `task` once all earlier requests are answered, perhaps inside this call.
  void afterwards(Task task);

  // So much is waiting that no further request should be read.
  [[nodiscard]] bool full() const { return memory_.bytes() >= kMiB; }

 private:
  struct Slot {
    Request request;
    bool answered = false;
    std::string packet;
    Task task;
  };

  [[nodiscard]] Slot& slot(Turn turn) { return slots_[static_cast<std::uint64_t>(turn) - first_turn_]; }
  std::string& output_for(Turn turn);
  void finish(Turn turn);

  session::Wire& wire_;
  const std::int64_t channel_;
  Reservation memory_;
  std::deque<Slot> slots_;
  std::uint64_t first_turn_ = 0;  // That of the first slot.
};

}  // namespace baton::core
