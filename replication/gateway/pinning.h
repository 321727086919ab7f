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
// With pinning, dispatcher 0 dials alone and the others then expect the member that it reached. Without, each
// is a dispatcher 0 of its own. Nothing is sent to a journal before the pin that names it is committed, so
// that a sender that fails over knows who has its batches in doubt.
class Pinning {
 public:
  static constexpr Duration kLongestBackoff = 1s;
  static constexpr std::size_t kMaxMet = 8;

  struct Dial {
    std::size_t dispatcher;
    net::Expectation expected;
    Duration delay;
  };
  // No event of its dial or link may follow.
  struct Disconnect {
    std::size_t dispatcher;
  };
  // Answered by on_stored(), once pins() is committed.
  struct StorePins {};
  using Actions = std::vector<std::variant<Dial, Disconnect, StorePins>>;

  enum class Phase { kWaiting, kDialling, kConnected };

  struct Seat {
    Phase phase = Phase::kWaiting;
    std::optional<net::Identity> receiver;  // While connected.
    std::string problem;                    // Why it is not connected, if that is known.
    std::vector<net::Identity> met;         // The wrong receivers since it was last connected.
    int failures = 0;
    Instant since;  // When it was connected, or else when it began to look.
  };

  // `pins` has one entry, or one for each dispatcher.
  Pinning(std::size_t dispatchers, Pins pins, std::uint64_t seed);

  [[nodiscard]] Actions start(Instant now);
  [[nodiscard]] Actions on_connected(std::size_t dispatcher, const net::Identity& receiver, Instant now);
  [[nodiscard]] Actions on_failed(std::size_t dispatcher, const std::string& cause,
                                  const std::optional<net::Identity>& met, Instant now);
  [[nodiscard]] Actions on_lost(std::size_t dispatcher, const std::string& cause, Instant now);
  void on_stored() { --unstored_; }
  // Forgets the journals, and takes whichever answers.
  [[nodiscard]] Actions repin(Instant now);
  // After looking for a pinned journal for this long, counted from now at the earliest, any will do. 0:
  // never.
  void set_repin_after(Duration repin_after, Instant now);

  [[nodiscard]] bool may_send(std::size_t dispatcher) const {
    return unstored_ == 0 && seats_.at(dispatcher).phase == Phase::kConnected;
  }
  [[nodiscard]] const Pins& pins() const { return pins_; }
  [[nodiscard]] const std::vector<Seat>& seats() const { return seats_; }

 private:
  // The dispatcher that finds the receiver for this one, and the index of their pin.
  [[nodiscard]] std::size_t scout_of(std::size_t dispatcher) const {
    return pins_.size() == 1 ? 0 : dispatcher;
  }
  void look_again(std::size_t scout, Instant now, Actions& actions);
  Dial dial(std::size_t dispatcher, Instant now);

  std::vector<Seat> seats_;
  Pins pins_;
  int unstored_ = 0;
  Duration repin_after_{};
  Instant repin_counts_from_;
  std::minstd_rand random_;
};

// "waiting", "dialling", "connected"
std::string_view name_of(Pinning::Phase phase);

}  // namespace baton::gateway
