#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/broker/core/client.h"
#include "tests/broker/rig/rig.h"
#include "tests/broker/session/test_access.h"

namespace baton::test {

// A Core server on the queues on a real journal, which has the queue "q".
struct CoreRig : QueueRig {
  explicit CoreRig(config::BrokerSettings broker_settings = {}, FeatureLevel level = kHighestFeatureLevel);

  // As QueueRig::restart(), with a new server.
  void take_over();

  TestAccess access{loop};
  std::optional<session::Clients> clients;
  std::optional<core::Server> server;

 private:
  void serve();
};

// A client that waits for the broker.
class CorePeer : public CoreClient {
 public:
  // With a kind, it creates a session and starts it.
  explicit CorePeer(CoreRig& rig, const std::optional<SessionKind>& kind = SessionKind{},
                    std::string name = "client");

  // Waits for the next frame of that type, and takes it.
  CoreFrame expect(Packet type);
  // The same for the next reply, whatever it is.
  CoreFrame reply();
  // How many of that type have come once the broker has nothing left to do.
  std::size_t count(Packet type);
  // Waits for the broker to hang up, and returns the cause that it gave.
  std::string closing_cause();

  // These return the reply's code.
  int call_send(const CoreMessage& message);
  int call_xa(Packet type, const std::string& global_id, bool flag = false);
  // Creates a consumer with unlimited credit.
  void consume(const std::string& queue, std::int64_t id = 0);
  // All that the consumer can get now.
  std::vector<CoreDelivery> available(std::int64_t id = 0);
  // Their bodies, and after a first delivery the count too, as in "a#2".
  Texts available_texts(std::int64_t id = 0);

 private:
  CoreFrame take(const std::function<bool(Packet)>& wanted);

  CoreRig& rig_;
};

constexpr int code_of(core::Code code) { return static_cast<int>(code); }

}  // namespace baton::test
