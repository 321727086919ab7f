#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "quorum/quorum.h"
#include "tests/sim/world.h"

namespace baton::sim {

// ZooKeeper as the protocol may assume it: writes are atomic and conditional, and nothing else is reliable.
class ZooKeeper {
 public:
  ZooKeeper(World& world, Duration session_timeout) : world_(world), session_timeout_(session_timeout) {}

  // Its session outlives it by the session timeout.
  [[nodiscard]] std::unique_ptr<Quorum> connect(std::size_t member, std::shared_ptr<Process> process);
  // Enters a connected member in the registry, where it shows whenever it has a session.
  void advertise(std::size_t member, Registration self) { connections_.at(member)->self = std::move(self); }

  void cut_off(std::size_t member, Instant until);
  // It may still read. No watch reports this.
  void deny_writes(std::size_t member, Instant until) { denied_until_[member] = until; }
  void expire(std::size_t member);
  // Replaces its data, as a restored snapshot does. Every session ends.
  void put_back(QuorumView snapshot);
  void wipe() { put_back({}); }
  // How many requests in a hundred are late, lose their reply or are answered from the past.
  void set_trouble(unsigned percent) { trouble_ = percent; }
  // The next claim fails for its sender at once, yet arrives at `until`. Up to then, reads show `stale` and
  // other claims are lost.
  void hold_next_claim(Instant until, QuorumView stale) { held_claim_ = {until, std::move(stale)}; }
  // Every request takes this much longer.
  void set_latency(Duration latency) { latency_ = latency; }
  void heal();

  [[nodiscard]] const QuorumView& view() const { return views_.back(); }
  [[nodiscard]] const std::optional<Record>& record() const { return views_.back().record; }

 private:
  class Client;
  struct Connection {
    std::size_t member;
    std::shared_ptr<Process> process;
    Task observer;
    std::uint64_t session;
    Instant last_heard;
    bool connected = true;
    Registration self;
  };

  [[nodiscard]] std::vector<Registration> registry() const;
  [[nodiscard]] bool reachable(std::size_t member) const;
  [[nodiscard]] bool may_write(std::size_t member) const;
  void keep_alive(const std::shared_ptr<Connection>& connection);
  void end_session(Connection& connection);
  [[nodiscard]] bool apply(const Claim& claim, std::uint64_t session);
  void remove_lock();
  void publish(QuorumView view);
  void notify(const std::shared_ptr<Connection>& connection);
  // Runs `serve` at the server, if the request gets there, and what that returns at the client. Else `fail`.
  void request(const std::shared_ptr<Connection>& connection, std::function<Task()> serve, Task fail);

  struct HeldClaim {
    Instant until;
    QuorumView stale;
    bool made = false;
  };

  World& world_;
  std::optional<HeldClaim> held_claim_;
  Duration session_timeout_;
  unsigned trouble_ = 0;
  Duration latency_{};
  std::deque<QuorumView> views_{1};  // The last is current.
  std::uint64_t lock_session_ = 0;
  std::uint64_t sessions_ = 0;
  std::map<std::size_t, std::shared_ptr<Connection>> connections_;
  std::map<std::size_t, Instant> cut_until_;
  std::map<std::size_t, Instant> denied_until_;
};

}  // namespace baton::sim
