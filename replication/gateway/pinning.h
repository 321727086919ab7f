#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "net/link.h"
#include "replication/gateway/definition.h"

namespace baton::gateway {

// Decides which dispatcher dials whom and when, and when it may send. No I/O: events in, actions out.
//
// With pinning, dispatcher 0 is the leader: it dials alone, and the others then expect the member that it
// reached. Without pinning, each dispatcher is its own leader. Nothing is sent to a journal before the pin
// that names it is committed, so that after a failover the sender knows which receiver may have its
// unacknowledged batches.
//
// Another copy of the pinned journal may be a clone that runs beside it, or the journal itself restored from
// a backup. The sender goes on with a copy only if it looks like a restore: the two never answered at the
// same time, only the copy has answered for kWaitBeforeCopy, and no batch is in doubt.
class Pinning {
 public:
  static constexpr Duration kLongestBackoff = 1s;
  static constexpr std::size_t kMaxMet = 8;
  static constexpr Duration kWaitBeforeCopy = 5s;

  struct Dial {
    std::size_t dispatcher;
    net::Expectation expected;
    Duration delay;
    std::optional<Pin> only_copy;
  };
  // The dispatcher must report no more events for its current dial or link.
  struct Disconnect {
    std::size_t dispatcher;
  };
  // Answered by on_stored(), once pins() is committed.
  struct StorePins {};
  using Actions = std::vector<std::variant<Dial, Disconnect, StorePins>>;

  enum class Phase { kWaiting, kDialling, kConnected };

  struct DispatcherState {
    Phase phase = Phase::kWaiting;
    std::optional<net::Identity> receiver;  // While connected.
    std::string problem;                    // Why it is not connected, if that is known.
    std::vector<net::Identity> met;  // The wrong receivers that it has reached since it was last connected.
    int failures = 0;
    Instant since;  // When it connected, or else when it began to look for a receiver.
    // When it first reached another copy of the pinned journal in this search.
    std::optional<Instant> met_copy_at;
    bool accepts_copy = false;      // Its next dial accepts such a copy.
    bool dialled_any_copy = false;  // Its last dial did not insist on the pinned copy.
  };

  // `pins` has one entry, or one for each dispatcher.
  Pinning(std::size_t dispatchers, Pins pins, std::uint64_t seed);

  [[nodiscard]] Actions start(Instant now);
  [[nodiscard]] Actions on_connected(std::size_t dispatcher, const net::Identity& receiver, Instant now,
                                     const std::optional<Position>& position = {}, bool passed_copy = false);
  [[nodiscard]] Actions on_failed(std::size_t dispatcher, const std::string& cause,
                                  const std::optional<net::Identity>& met, Instant now);
  [[nodiscard]] Actions on_met_copy(std::size_t dispatcher, const net::Identity& met, bool batches_in_doubt,
                                    Instant now, Duration met_ago = {});
  // Records how far the receiver's log has got. This changes pins(), but sending need not wait until they are
  // stored.
  void on_position(std::size_t dispatcher, const Position& position);
  [[nodiscard]] Actions on_lost(std::size_t dispatcher, const std::string& cause, Instant now);
  void on_stored() { --unstored_; }
  // Ends every link, and dials the same journals again at once.
  [[nodiscard]] Actions reconnect(Instant now);
  // Forgets the journals, and takes whichever answers.
  [[nodiscard]] Actions repin(Instant now);
  // A dispatcher that has looked for its pinned journal for this long takes any other. The time counts from
  // now at the earliest. 0: never.
  void set_repin_after(Duration repin_after, Instant now);

  [[nodiscard]] bool may_send(std::size_t dispatcher) const {
    return unstored_ == 0 && states_.at(dispatcher).phase == Phase::kConnected;
  }
  [[nodiscard]] const Pins& pins() const { return pins_; }
  [[nodiscard]] const std::optional<Pin>& pin_of(std::size_t dispatcher) const {
    return pins_.at(leader_of(dispatcher));
  }
  [[nodiscard]] const std::vector<DispatcherState>& states() const { return states_; }

 private:
  // The dispatcher that finds the receiver for this one. Its number is also the index of their pin.
  [[nodiscard]] std::size_t leader_of(std::size_t dispatcher) const {
    return pins_.size() == 1 ? 0 : dispatcher;
  }
  void look_again(std::size_t leader, Instant now, Actions& actions);
  void note_copy(std::size_t dispatcher, Actions& actions);
  Dial dial(std::size_t dispatcher, Instant now);

  std::vector<DispatcherState> states_;
  Pins pins_;
  int unstored_ = 0;
  Duration repin_after_{};
  Instant repin_counts_from_;
  std::minstd_rand random_;
};

// "waiting", "dialling", "connected"
std::string_view name_of(Pinning::Phase phase);

}  // namespace baton::gateway
