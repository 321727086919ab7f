#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "broker/access/access.h"
#include "broker/queues/queues.h"
#include "config/broker_settings.h"
#include "net/stream.h"

namespace baton::amqp {

struct ServerStatistics {
  std::uint64_t connections = 0;
  std::uint64_t connections_accepted = 0;
  std::uint64_t connections_refused = 0;  // For the limit.
  std::uint64_t logins_refused = 0;
};

// The AMQP 1.0 clients of one spell of serving. It is made once the queues are loaded, and dropped before
// them. Dropping it closes every client in the way that makes it reconnect.
class Server {
 public:
  // `name` is the container ID that clients see.
  Server(Scheduler& loop, queues::Queues& queues, Access& access, const config::Limits& limits,
         std::string name);
  ~Server();

  void accept(std::unique_ptr<net::Stream> stream);
  // Reads nothing more from clients. Outcomes still go out as their entries commit.
  void quiesce();
  // The users have changed. Closes the connections and links that would be refused now.
  void review_access();

  [[nodiscard]] ServerStatistics statistics() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace baton::amqp
