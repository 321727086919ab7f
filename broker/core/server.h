#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "broker/core/peer.h"
#include "broker/session/connections.h"
#include "net/stream.h"

namespace baton::core {

class Connection;

// The Core connections of the live member. Dropping it closes each in the way that makes its client fail
// over.
class Server {
 public:
  Server(session::Clients& clients, Access& access, Host host, Topology topology);
  ~Server();

  // `first_bytes` have been read from the stream already.
  void accept(std::unique_ptr<net::Stream> stream, std::string_view first_bytes = {});
  // Reads nothing more from clients. Replies still go out as their entries commit.
  void quiesce();

  // The member that would take over now, if any.
  void set_backup(std::optional<Connector> backup);
  // The member to which clients are sent when this is dropped.
  void set_successor(std::optional<Connector> successor) {
    shared_.topology.set_successor(std::move(successor));
  }

 private:
  Shared shared_;
  session::Connections<Connection> connections_;
};

}  // namespace baton::core
