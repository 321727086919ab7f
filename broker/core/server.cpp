#include "broker/core/server.h"

#include <utility>

#include "broker/core/connection.h"

namespace baton::core {

Server::Server(session::Clients& clients, Access& access, Host host, Topology topology)
    : shared_{clients, access, std::move(host), std::move(topology)}, connections_(clients) {}

Server::~Server() = default;

void Server::accept(std::unique_ptr<net::Stream> stream, std::string_view first_bytes) {
  connections_.accept(shared_, std::move(stream), first_bytes);
}

void Server::quiesce() { connections_.quiesce(); }

void Server::set_backup(std::optional<Connector> backup) {
  if (!shared_.topology.set_backup(std::move(backup), shared_.clients.loop().wall_time())) return;
  for (const auto& connection : connections_.all()) connection->announce();
}

}  // namespace baton::core
