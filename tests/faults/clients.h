#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "client/blocking_client.h"
#include "tests/faults/actor.h"
#include "tests/faults/core_client.h"

namespace baton::faults {

// Producers and consumers that go to whichever broker serves, each on a thread of its own, and the history
// that they write.
class Clients {
 public:
  // Starts those that every release can serve.
  explicit Clients(std::vector<Address> brokers);
  ~Clients();

  // These need feature level 2, and the queues of Sites::define_level_2().
  void start_level_2();
  void start_core(const CoreDriver& driver);

  // Returns a test of whether every client has had something confirmed that it began after this call.
  [[nodiscard]] std::function<bool()> watch_progress() const;
  // The same, for whether any producer has.
  [[nodiscard]] std::function<bool()> watch_producers() const;

  // What is confirmed between these two calls may be lost with a site.
  void begin_disaster() { ++recording_.disaster_edges; }
  void end_disaster() { ++recording_.disaster_edges; }

  void stop();
  // After stop(): reads every queue at both ends of the gateway.
  History finish(const std::vector<Address>& remote_brokers);

 private:
  enum class Role { kProducer, kConsumer };
  struct Running {
    Running(std::string name, Role its_role, Recording& recording)
        : actor(std::move(name), recording), role(its_role) {}

    Actor actor;
    Role role;
    std::atomic<std::uint64_t> confirmed = 0;
    std::thread thread;
  };
  template <typename Client>
  using Turn = std::function<bool(Actor&, Client&)>;
  // A client, and the confirmations that it has once a turn begun from now on is confirmed.
  using Goal = std::pair<const Running*, std::uint64_t>;

  [[nodiscard]] std::vector<Goal> next_goals() const;
  template <typename Client, typename Options>
  Actor& start(std::string name, Role role, Options options, Turn<Client> turn);
  void start_amqp(std::string name, Role role, Turn<client::BlockingClient> turn);

  const std::vector<Address> brokers_;
  Recording recording_;
  std::atomic<bool> stopping_ = false;
  std::list<Running> running_;
  std::function<bool()> decide_prepared_ = [] { return true; };
};

}  // namespace baton::faults
