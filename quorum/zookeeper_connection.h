#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "quorum/zookeeper_session.h"

namespace baton::zk {

// Keeps a session with one of an ensemble's servers, for as long as it exists.
//
// The client library is given one address at a time, because it chooses badly from a list: it waits for a
// silent server for two thirds of the session timeout, and it moves on by two after each failure, so that it
// never tries half of an even number of addresses.
class Connection {
 public:
  // No event runs inside the constructor, and none may destroy the Connection.
  struct Events {
    // The watches may be gone even if the session was resumed.
    std::function<void(bool resumed)> on_connected;
    Task on_lost;     // Requests under way may never be answered.
    Task on_refused;  // No name resolves, or every server rejects this client. It keeps trying.
    Task on_change;   // A znode that was read has changed.
  };

  // `servers` is "host:port,[::1]:port".
  Connection(Scheduler& loop, std::string servers, Secrets secrets, Duration timeout, Events events);

  // For a new owner. Not from inside an event.
  void redirect(Events events) { events_ = std::move(events); }

  [[nodiscard]] const Secrets& secrets() const { return secrets_; }
  // Null while the session is in doubt.
  [[nodiscard]] Session* session() const { return session_; }
  // Why there is no session.
  [[nodiscard]] std::string failure() const;
  // The session timeout that a server granted last.
  [[nodiscard]] Duration timeout() const { return timeout_; }

 private:
  // How long an attempt to connect has before the next address is tried too. An address that failed also
  // waits this long.
  static constexpr Duration kDialInterval = 200ms;
  static constexpr Duration kFirstAttemptLimit = 1s;
  static constexpr Duration kLookupInterval = 500ms;
  static constexpr Duration kShortestRejectionDelay = 1s;
  static constexpr Duration kLongestRejectionDelay = 10s;

  // A server as the settings name it.
  struct Server {
    Address name;
    Handle lookup;
    std::optional<Instant> looked_up_at;
  };

  // One IP address of a server.
  struct Target {
    const Server* server;
    Address address;
    std::unique_ptr<Session> session;  // Connected, or trying to.
    Instant retry_at;
    Instant attempt_began;
    Duration attempt_limit = kFirstAttemptLimit;
    std::string rejection;  // Why the server rejected the last attempt, if it did.
  };

  // What is needed to resume a lost session at another server.
  struct Resumption {
    Ticket ticket;
    Instant until;  // The session has probably expired by then.
    Duration patience{};
    Instant patient_until;  // The attempt under way is given until then.
  };

  void dial();
  void open(std::list<Target>::iterator target);
  void look_up_servers();
  void on_addresses(Server& server, const std::vector<Address>& addresses);
  void handle(Target& target, Session::Event event);
  void on_connected(Target& target);
  void on_lost();
  void on_failed(Target& target, const std::string& rejection);
  void forget_session();
  void close_attempts();
  void close_overdue_attempts();
  void report_if_refused() const;
  [[nodiscard]] bool attempting() const;

  Scheduler& loop_;
  const std::string names_;
  const Secrets secrets_;
  const Duration wanted_timeout_;
  Events events_;
  Duration timeout_;
  std::vector<Server> servers_;
  std::list<Target> targets_;  // In the order in which they are tried.
  Session* session_ = nullptr;
  std::optional<Resumption> resumption_;
  Handle dial_timer_;
};

}  // namespace baton::zk
