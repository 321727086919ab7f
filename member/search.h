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
  // An operator's promotion, which holds only while the record is as `view` saw it.
  struct Promotion {
    QuorumView view;
    Epoch epoch;
  };

  struct Options {
    Cause cause = Cause::kStart;  // Recorded if it advances.
    bool restarted = false;
    std::optional<Version> abandoned;
    Duration delay{};                  // Before the first pass.
    Duration hold_off{};               // It leaves the role to another member for this long.
    std::optional<Demotion> demotion;  // For these three, see Situation.
    Epoch met_epoch;
    std::optional<MemberId> first_in_line;
    std::optional<Promotion> promotion;  // Tried before the first pass.
  };

  struct Events {
    // `live` names a live member that was found but cannot be followed, or is empty.
    std::function<void(const std::string& reason, const std::string& live)> on_waiting;
    std::function<void(const std::string& failure)> on_gave_up;  // An attempt to advance has failed.
    // The rest must destroy the Search.
    std::function<void(std::unique_ptr<net::Link>)> on_found_live;
    std::function<void(std::unique_ptr<net::Link>, const std::string& site)> on_found_source;
    std::function<void(std::string lock, std::optional<Activation> previous)> on_advanced;
  };

  Search(const MemberContext& context, const Options& options, Events events);

  void on_quorum_change();
  [[nodiscard]] bool defers() const { return situation_.first_in_line.has_value(); }

 private:
  // A pass waits this long for slow answers. They are then left to arrive during later passes.
  static constexpr Duration kPassTimeout = 300ms;
  static constexpr Duration kFirstDelay = 5ms;
  static constexpr Duration kLongestDelay = 500ms;
  static constexpr std::size_t kMaxPeers = 64;

  void begin_pass();
  void on_read(QuorumRead read);
  void ask(const Address& address, const std::optional<MemberId>& member_id);
  void ask_remote(Peer& remote);
  // `link` is open to `answered`.
  void consider(const Peer* answered = nullptr, std::unique_ptr<net::Link> link = nullptr);
  void hold_pass_for(Peer& remote);
  void explain(const NextStep& step);
  void step_down(const StepDown& step_down);
  void check_and_advance(const QuorumView& view, const std::optional<Epoch>& promotion);
  void cut_and_promote(const QuorumView& view, const Epoch& epoch);
  void advance(const QuorumView& view, const std::optional<Epoch>& promotion);
  void give_up(const std::string& failure);
  void end_pass();

  const MemberContext& context_;
  Cause cause_;
  Instant hold_off_until_;
  // Until this time it advances past an abandoned version without waiting for the peers' answers. Later it
  // waits for them, since a peer may by then know of a version that ZooKeeper has lost.
  Instant hurry_until_;
  Instant first_in_line_until_;
  std::optional<Instant> yielding_since_;
  Events events_;
  Situation situation_;
  std::map<Address, Handle> probes_;
  std::map<Address, Handle> remote_probes_;  // No pass waits for these.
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
