#include "broker/amqp/server.h"

#include <utility>

#include "broker/amqp/connection.h"

namespace baton::amqp {

Server::Server(session::Clients& clients, Access& access, std::string name)
    : shared_{clients, access, std::move(name)} {}

Server::~Server() {
  for (const auto& connection : connections_) connection->step_down();
}

void Server::accept(std::unique_ptr<net::Stream> stream) {
  if (quiesced_ || !shared_.clients.make_room_for_connection()) return;
  const auto place = connections_.emplace(connections_.end());
  *place = std::make_unique<Connection>(shared_, std::move(stream), [this, place] {
    shared_.clients.slicer().post(lifetime_.guard([this, place] { connections_.erase(place); }));
  });
}

void Server::quiesce() {
  quiesced_ = true;
  for (const auto& connection : connections_) connection->hold_input();
}

}  // namespace baton::amqp
