#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "broker/amqp/refusals.h"
#include "broker/session/connections.h"
#include "net/stream.h"

namespace baton::amqp {

class Connection;

// What the connections of one server share.
struct Shared {
  session::Clients& clients;
  Access& access;
  const std::string name;              // The container ID that clients see.
  std::vector<Address> other_members;  // See Server::set_other_members().
  Refusals refusals;
  std::string spare_output;
};

// The AMQP 1.0 connections of the live member. Dropping it closes each in the way that makes its client
// reconnect.
class Server {
 public:
  Server(session::Clients& clients, Access& access, std::string name);
  ~Server();

  // `first_bytes` have been read from the stream already.
  void accept(std::unique_ptr<net::Stream> stream, std::string_view first_bytes = {});
  // Reads nothing more from clients. Outcomes still go out as their entries commit.
  void quiesce();
  // Qpid JMS takes these in place of the other members in its URL, so the list must be whole, or empty.
  void set_other_members(std::vector<Address> addresses) { shared_.other_members = std::move(addresses); }

 private:
  Shared shared_;
  session::Connections<Connection> connections_;
};

}  // namespace baton::amqp
