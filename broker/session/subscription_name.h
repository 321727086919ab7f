#pragma once

#include <string>
#include <string_view>

namespace baton::session {

// A subscription that outlives one consumer, or that several share.
struct Subscription {
  std::string name;     // As the application gave it.
  bool global = false;  // It belongs to no client ID.
  bool durable = false;
  bool shared = false;
};

// The name of the subscription's queue. No two pairs of a client ID and a name give the same one.
std::string queue_name_of(const Subscription& subscription, std::string_view client_id);

}  // namespace baton::session
