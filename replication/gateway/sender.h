#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "replication/gateway/dispatcher.h"
#include "replication/gateway/pinning.h"
#include "replication/gateway/trail.h"

namespace baton::gateway {

// What a sender needs from its own site.
class SenderContext {
 public:
  virtual ~SenderContext() = default;

  // Calls `committed` once the record is committed, and never inside this call.
  virtual void store(const SenderRecord& record, Task committed) = 0;
  // Asks the backlog for more messages.
  virtual void wake_backlog() = 0;
  virtual void remove_from_backlog(std::uint64_t sequence) = 0;
  [[nodiscard]] virtual bool backlog_is_empty() const = 0;
  // May throw an Error.
  virtual std::unique_ptr<Dispatcher> make_dispatcher() = 0;
};

enum class SenderState { kConnecting, kRunning, kPaused };

// "connecting", "running", "paused"
std::string_view name_of(SenderState state);

struct DispatcherStatus {
  Pinning::DispatcherState state;
  std::uint64_t sent = 0;  // Acknowledged since this member began to serve, or the threads last changed.
  std::uint64_t in_flight = 0;
  std::optional<Address> address;  // While connected.
};

struct SenderStatus {
  SenderState state = SenderState::kConnecting;
  std::string reason;  // Why it is in that state, as a sentence.
  std::vector<DispatcherStatus> dispatchers;
  // Both since this member began to serve.
  std::uint64_t sent = 0;
  Undelivered undelivered;
};

// Divides a backlog among dispatchers, sends it in batches, and removes what the receiver has acknowledged. A
// batch is "in doubt" if its link ended before its acknowledgement came. Such batches are sent again, in
// order, and the receiver drops what it already has.
//
// It sends one branch at a time. Once all of a branch is acknowledged, it opens new links for the next.
class Sender {
 public:
  // A batch ends with the message that takes it to this size. A message that large goes alone.
  static constexpr std::size_t kBatchBytes = kMiB;
  // The limit on messages in memory, whether in flight or waiting for their dispatcher.
  static constexpr std::size_t kMaxHeldBytes = 32 * kMiB;

  // The pin is stored this often while the receiver's position in it changes.
  static constexpr Duration kPositionInterval = 1s;

  // Stores the record and starts dialling. If it throws, it has stored nothing.
  Sender(Scheduler& loop, SenderContext& context, SenderRecord record, std::uint64_t seed);

  // While this is true, the backlog calls add() with its committed messages, in order and once each.
  [[nodiscard]] bool wants_messages() const { return !record_.paused && held_bytes_ < max_held_bytes_; }
  void add(OutgoingMessage message);
  // Whether any dispatcher has a link. The backlog is woken when one gets it.
  [[nodiscard]] bool connected() const;
  // Lowers kMaxHeldBytes for this sender. It keeps the messages that it has already taken.
  void limit_held_bytes(std::size_t bytes);

  // Each takes effect at once, and calls `committed` when it is stored. Pausing keeps the links, so batches
  // in flight are still acknowledged.
  void set_paused(bool paused, Task committed);
  // Forgets the pinned journal. If the backlog is waiting because the receiver cannot check it for repeats,
  // this also sends it anyway.
  void repin(Task committed);
  // Throws an Error, having changed nothing, if it could repeat or reorder messages.
  void change(SenderSettings settings, Task committed);

  [[nodiscard]] const SenderRecord& record() const { return record_; }
  [[nodiscard]] SenderStatus status() const;
  // Whether every pinned receiver is known to drop a message with this trail, as one that has been there.
  [[nodiscard]] bool receivers_would_drop(std::string_view trail) const;

 private:
  // One dispatcher and the messages of its lanes.
  struct Outbox {
    std::unique_ptr<Dispatcher> dispatcher;
    std::deque<OutgoingMessage> messages;  // Those in flight come first.
    std::deque<std::size_t> batches;       // How many messages each batch in flight has.
    std::size_t in_flight = 0;
    std::size_t waiting_bytes = 0;
    std::uint64_t sent = 0;
    Handle linger;
    std::string waits_for;
    std::optional<Address> address;  // Where the dispatcher last reached a receiver.
    // These two describe the receiver that the dispatcher reached last. `stored_there` is null if that is the
    // first release.
    std::uint64_t fingerprint_there = 0;
    std::optional<BranchEnds> stored_there = BranchEnds{};
  };

  // Why a message must not be sent to a receiver that runs the first release.
  enum class Hold { kNone, kCouldRepeat, kCouldDrop };

  void start(std::vector<Outbox> outboxes);
  std::vector<Outbox> make_outboxes(std::size_t count);
  void assign(OutgoingMessage message);
  void go_to_next_branch();
  void carry_out(const Pinning::Actions& actions);
  void perform(const Pinning::Dial& dial);
  void perform(const Pinning::Disconnect& disconnect);
  void perform(const Pinning::StorePins& store);
  void on_connected(std::size_t dispatcher, const net::Identity& receiver, const Dispatcher::Report& report,
                    const Dispatcher::Found& found);
  void on_report(std::size_t dispatcher, const Dispatcher::Report& report);
  void on_acknowledged(std::size_t dispatcher, const Undelivered& undelivered);
  void dispatch(std::size_t dispatcher, bool lingered = false);
  void dispatch_all();
  void apply_repin_after();
  void mark_in_doubt(const Outbox& outbox);
  [[nodiscard]] std::vector<Address> addresses_for(const Pinning::Dial& dial) const;
  [[nodiscard]] bool in_first_branch(const OutgoingMessage& message) const;
  [[nodiscard]] bool batches_in_doubt() const;
  [[nodiscard]] bool detached_since(const Branch& branch) const;
  [[nodiscard]] Visit visit_at(std::size_t dispatcher, std::string_view trail) const;
  [[nodiscard]] Hold hold_on_next(std::size_t dispatcher) const;
  [[nodiscard]] Pins pins_for(const SenderSettings& settings) const;
  [[nodiscard]] std::string reason() const;
  [[nodiscard]] std::string reason_while_connected() const;

  Scheduler& loop_;
  SenderContext& context_;
  SenderRecord record_;
  std::uint64_t seed_;
  std::optional<Pinning> pinning_;
  std::vector<Outbox> outboxes_;
  std::deque<OutgoingMessage> later_;  // Messages of the branches after the one that is being sent.
  std::size_t held_bytes_ = 0;
  std::size_t max_held_bytes_ = kMaxHeldBytes;
  std::uint64_t last_added_ = 0;
  std::uint64_t last_in_doubt_ = 0;  // The last sequence that was in flight on a link when that ended.
  Handle position_timer_;
  std::uint64_t sent_ = 0;
  Undelivered undelivered_;
  Lifetime pinning_lifetime_;
};

}  // namespace baton::gateway
