#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "member/member_context.h"
#include "member/next_step.h"

namespace baton {

// The state of a member that is neither live nor following. It repeats passes until it has found a live
// member to follow, or has advanced. Each pass asks ZooKeeper and the peers at once, and next_step() decides
// as the answers come.
class Search {
 public:
  struct Options {
    Cause cause = Cause::kStart;  // Recorded if it advances.
    bool restarted = false;
    std::optional<Version> abandoned;
    Duration delay{};     // Before the first pass.
    Duration hold_off{};  // It has handed over, and leaves the role to the backup for this long.
  };

  struct Events {
    // `live` names a live member that was found but cannot be followed, or is empty.
    std::function<void(const std::string& reason, const std::string& live)> on_waiting;
    // These two must destroy the Search.
    std::function<void(std::unique_ptr<net::Link>)> on_found_live;
    std::function<void(std::string lock, std::optional<Activation> previous)> on_advanced;
  };

  Search(const MemberContext& context, Options options, Events events);

  void on_quorum_change();

 private:
  // A pass waits this long for slow answers. They are then left to arrive during later passes.
  static constexpr Duration kPassTimeout = 300ms;
  static constexpr Duration kFirstDelay = 5ms;
  static constexpr Duration kLongestDelay = 500ms;
  static constexpr std::size_t kMaxPeers = 64;

  void begin_pass();
  void on_read(QuorumRead read);
  void ask(const Address& address, const std::optional<MemberId>& member_id);
  void consider(std::optional<std::size_t> answered = std::nullopt,
                std::unique_ptr<net::Link> link = nullptr);
  void check_and_advance();
  void advance(const QuorumView& view);
  void give_up(const std::string& failure);
  void end_pass();

  const MemberContext& context_;
  Cause cause_;
  Instant hold_off_until_;
  // Until this time it advances past an abandoned version without waiting for the peers' answers. Later it
  // waits for them, since a peer may by then know of a version that ZooKeeper has lost.
  Instant hurry_until_;
  std::optional<Instant> yielding_since_;
  Events events_;
  Situation situation_;
  std::map<Address, Handle> probes_;
  bool reading_ = false;
  bool changed_while_reading_ = false;
  bool in_pass_ = false;
  bool advancing_ = false;
  bool awaiting_answers_ = true;
  bool explained_ = false;
  Duration delay_{};
  Handle timer_;
  std::optional<Advance> advance_;
  Lifetime lifetime_;
};

}  // namespace baton
