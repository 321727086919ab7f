#include "broker/amqp/server.h"

#include <utility>

#include "broker/amqp/connection.h"

namespace baton::amqp {

Server::Server(session::Clients& clients, Access& access, std::string name)
    : shared_{clients, access, std::move(name)}, connections_(clients) {}

Server::~Server() = default;

void Server::accept(std::unique_ptr<net::Stream> stream, std::string_view first_bytes) {
  connections_.accept(shared_, std::move(stream), first_bytes);
}

void Server::quiesce() { connections_.quiesce(); }

}  // namespace baton::amqp
