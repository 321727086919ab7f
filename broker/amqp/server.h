#pragma once

#include <list>
#include <memory>
#include <string>

#include "broker/amqp/refusals.h"
#include "broker/session/clients.h"
#include "net/stream.h"

namespace baton::amqp {

class Connection;

// What the connections of one server share.
struct Shared {
  session::Clients& clients;
  Access& access;
  const std::string name;  // The container ID that clients see.
  Refusals refusals;
  std::string spare_output;
};

// The AMQP 1.0 connections of the live member. Dropping it closes each in the way that makes its client
// reconnect.
class Server {
 public:
  Server(session::Clients& clients, Access& access, std::string name);
  ~Server();

  void accept(std::unique_ptr<net::Stream> stream);
  // Reads nothing more from clients. Outcomes still go out as their entries commit.
  void quiesce();

 private:
  Shared shared_;
  std::list<std::unique_ptr<Connection>> connections_;
  bool quiesced_ = false;
  Lifetime lifetime_;
};

}  // namespace baton::amqp
