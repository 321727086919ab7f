#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "member/member_context.h"
#include "member/next_step.h"

namespace baton {

// Looks for a live member to follow, or for the right to go live, pass after pass until it has one. Each pass
// asks ZooKeeper and the peers at once, and next_step() decides as the answers come.
class Search {
 public:
  struct Orders {
    Cause cause = Cause::kStart;  // Recorded if it advances.
    bool restarted = false;
    std::optional<Version> abandoned;
    Duration delay{};     // Before the first pass.
    Duration hold_off{};  // It has handed over, and leaves the role to the backup for this long.
  };

  struct Events {
    // With the live member's name if it has found one that it cannot follow.
    std::function<void(const std::string& reason, const std::string& live)> on_waiting;
    // These two must destroy the Search.
    std::function<void(std::unique_ptr<net::Link>)> on_found_live;
    std::function<void(std::string lock, std::optional<Activation> previous)> on_advanced;
  };

  Search(const MemberContext& context, Orders orders, Events events);

  void on_quorum_change();

 private:
  // A pass waits this long for slow answers. They are then left to arrive during later passes.
  static constexpr Duration kPassPatience = 300ms;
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
  // Until then it replaces an abandoned version without asking. Later a peer may know more than ZooKeeper.
  Instant hurry_until_;
  std::optional<Instant> yielding_since_;
  Events events_;
  Situation situation_;
  std::map<Address, Handle> probes_;
  bool reading_ = false;
  bool changed_while_reading_ = false;
  bool in_pass_ = false;
  bool advancing_ = false;
  bool patient_ = true;
  bool explained_ = false;
  Duration delay_{};
  Handle timer_;
  std::optional<Advance> advance_;
  Lifetime lifetime_;
};

}  // namespace baton
