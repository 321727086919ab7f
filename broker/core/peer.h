#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "broker/core/names.h"
#include "broker/core/topology.h"
#include "broker/session/client.h"
#include "broker/session/wire.h"
#include "journal/disk_space.h"

namespace baton::core {

class Connection;

// What a Core server needs from the process around it.
struct Host {
  config::CoreSettings settings;
  // Runs `work` on another thread, and then `done` on the loop.
  std::function<void(Task work, Task done)> off_loop;
  std::function<DiskSpace()> disk_space;
};

// What the connections of one server share.
struct Shared {
  session::Clients& clients;
  Access& access;
  const Host host;
  Topology topology;
  std::unordered_map<std::string, Connection*> by_session_name;
  std::string spare_output;
};

// The client, as the sessions of its connection see it.
struct Peer {
  Shared& shared;
  session::Client& client;
  session::Wire& wire;
  Names names{client, shared.host.settings};

  // The JMS client ID, which lasts while any session that has named it does.
  std::string client_id;
  std::uint64_t sessions_with_id = 0;
  // The handles of the temporary subscriptions that it has made, by their names.
  std::map<std::string, Handle, std::less<>> subscriptions;

  void log_refusal(std::string_view what, std::string_view cause) const {
    client.clients().warn(fmt::format("Refused {} of Core client {}: {:.500}", what, client.origin(), cause));
  }
};

}  // namespace baton::core
