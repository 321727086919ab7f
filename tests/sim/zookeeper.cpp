#include "tests/sim/zookeeper.h"

#include <utility>

namespace baton::sim {

class ZooKeeper::Client final : public Quorum {
 public:
  Client(ZooKeeper& server, std::shared_ptr<Connection> connection)
      : server_(server), connection_(std::move(connection)) {}

  void read(std::function<void(QuorumRead)> done) override {
    server_.request(
        connection_,
        [&server = server_, connection = connection_, done]() -> Task {
          if (server.held_claim_ && server.held_claim_->made)
            return [done, view = server.held_claim_->stale] { done({view}); };
          const bool stale = server.world_.chance(server.trouble_);
          // A server that lags still fires the watch once it has caught up.
          if (stale) server.notify(connection);
          QuorumView view =
              stale ? server.views_[server.world_.below(server.views_.size())] : server.views_.back();
          view.members = server.registry();
          return [done, view] { done({view}); };
        },
        [done] { done({std::nullopt, "connection lost"}); });
  }

  void claim(Claim claim, std::function<void(ClaimResult)> done) override {
    if (server_.held_claim_) return hold(claim, done);
    server_.request(
        connection_,
        [&server = server_, connection = connection_, session = connection_->session, claim, done]() -> Task {
          const bool won = connection->session == session && server.may_write(connection->member) &&
                           server.apply(claim, session);
          return [done, won] { done({won ? ClaimOutcome::kWon : ClaimOutcome::kLost}); };
        },
        [done] { done({ClaimOutcome::kUnknown, "connection lost"}); });
  }

  void rehearse(const Record& /*record*/, Done done) override {
    server_.request(
        connection_,
        [&server = server_, member = connection_->member, done]() -> Task {
          return [done, allowed = server.may_write(member)] { done(allowed ? "" : "writes are denied"); };
        },
        [done] { done("connection lost"); });
  }

  void release(const std::string& lock) override {
    if (connection_->process->ended()) return;
    server_.request(
        connection_,
        [&server = server_, lock]() -> Task {
          if (server.record() && server.record()->lock == lock) server.remove_lock();
          return [] {};
        },
        [] {});
  }

  [[nodiscard]] bool connected() const override { return connection_->connected; }
  void observe(Task on_change) override { connection_->observer = std::move(on_change); }

 private:
  void hold(const Claim& claim, const std::function<void(ClaimResult)>& done) {
    connection_->process->post([done] { done({ClaimOutcome::kUnknown, "connection lost"}); });
    if (std::exchange(server_.held_claim_->made, true)) return;
    server_.world_.at(server_.held_claim_->until, [&server = server_, claim, session = connection_->session] {
      server.held_claim_.reset();
      if (!server.apply(claim, session)) server.world_.violate("the held claim did not land");
    });
  }

  ZooKeeper& server_;
  std::shared_ptr<Connection> connection_;
};

std::unique_ptr<Quorum> ZooKeeper::connect(std::size_t member, std::shared_ptr<Process> process) {
  const auto connection = connections_[member] = std::make_shared<Connection>(
      Connection{member, std::move(process), nullptr, ++sessions_, world_.now(), reachable(member)});
  keep_alive(connection);
  return std::make_unique<Client>(*this, connection);
}

std::vector<Registration> ZooKeeper::registry() const {
  std::vector<Registration> members;
  for (const auto& [member, connection] : connections_)
    if (world_.now() - connection->last_heard < session_timeout_) members.push_back(connection->self);
  return members;
}

bool ZooKeeper::reachable(std::size_t member) const {
  return !cut_until_.contains(member) || world_.now() >= cut_until_.at(member);
}

bool ZooKeeper::may_write(std::size_t member) const {
  return !denied_until_.contains(member) || world_.now() >= denied_until_.at(member);
}

void ZooKeeper::keep_alive(const std::shared_ptr<Connection>& connection) {
  const Process& process = *connection->process;
  const bool heard = reachable(connection->member) && !process.frozen() && !process.ended();
  if (heard) connection->last_heard = world_.now();
  if (std::exchange(connection->connected, heard) != heard) notify(connection);
  if (world_.now() - connection->last_heard >= session_timeout_) {
    end_session(*connection);
    if (process.ended()) return;
  }
  world_.at(world_.now() + session_timeout_ / 6, [this, connection] { keep_alive(connection); });
}

void ZooKeeper::end_session(Connection& connection) {
  if (std::exchange(connection.session, ++sessions_) == lock_session_) remove_lock();
}

void ZooKeeper::cut_off(std::size_t member, Instant until) { cut_until_[member] = until; }

void ZooKeeper::expire(std::size_t member) {
  if (!connections_.contains(member)) return;
  end_session(*connections_[member]);
  connections_[member]->connected = false;
  notify(connections_[member]);
}

void ZooKeeper::put_back(QuorumView snapshot) {
  snapshot.holder.reset();
  views_ = {std::move(snapshot)};
  for (const auto& [member, connection] : connections_) expire(member);
}

void ZooKeeper::heal() {
  trouble_ = 0;
  cut_until_.clear();
  denied_until_.clear();
}

bool ZooKeeper::apply(const Claim& claim, std::uint64_t session) {
  const QuorumView& current = views_.back();
  const QuorumView& expected = claim.expected;
  const bool unchanged = expected.record
                             ? current.record && current.znode_version == expected.znode_version &&
                                   current.record->incarnation == expected.record->incarnation
                             : !current.record;
  if (!unchanged || (expected.holder && !current.holder)) return false;
  const Version& version = claim.record.activation.version;
  world_.trace("ZooKeeper: {} sets {}/{:04x}", claim.holder.name, number(version.sequence),
               version.token & 0xffff);
  lock_session_ = session;
  publish({claim.record, current.record ? current.znode_version + 1 : 0,
           claim.record.lock.empty() ? std::nullopt : std::optional(claim.holder)});
  world_.on_delicate_moment();
  return true;
}

void ZooKeeper::remove_lock() {
  if (!views_.back().holder) return;
  world_.trace("ZooKeeper: the lock is free");
  publish({views_.back().record, views_.back().znode_version});
}

void ZooKeeper::publish(QuorumView view) {
  views_.push_back(std::move(view));
  if (views_.size() > 4) views_.pop_front();
  for (const auto& [member, connection] : connections_) {
    if (!reachable(member)) connection->connected = false;
    notify(connection);
  }
}

void ZooKeeper::notify(const std::shared_ptr<Connection>& connection) {
  connection->process->at(world_.within(world_.chance(trouble_) ? 1500ms : 3ms), [connection] {
    if (connection->observer) connection->observer();
  });
}

void ZooKeeper::request(const std::shared_ptr<Connection>& connection, std::function<Task()> serve,
                        Task fail) {
  if (!connection->connected) return connection->process->post(std::move(fail));
  const auto answer = [connection, answered = std::make_shared<bool>()](Instant time, const Task& reply) {
    connection->process->at(time, [answered, reply] {
      if (!std::exchange(*answered, true)) reply();
    });
  };
  const bool late = world_.chance(trouble_);
  const bool reply_lost = world_.chance(trouble_);
  const bool arrives = reachable(connection->member);
  if (late || reply_lost || !arrives) answer(world_.within(world_.chance(50) ? 10ms : 1500ms), fail);
  if (!arrives) return;
  world_.at(world_.within(late ? (world_.chance(50) ? 50ms : 3000ms) : 2ms),
            [this, serve = std::move(serve), answer, reply_lost] {
              const Task reply = serve();
              if (!reply_lost) answer(world_.within(2ms) + latency_, reply);
            });
}

}  // namespace baton::sim
