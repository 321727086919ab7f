#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "broker/gateway/gateway_status.h"
#include "net/link_options.h"
#include "replication/gateway/transport.h"

namespace baton {
class Store;
namespace net {
class EventLoop;
}
namespace queues {
class Queues;
}
}  // namespace baton

namespace baton::gateway {

class BacklogSender;

struct GatewayOptions {
  std::optional<Address> listen;  // Empty: this member only sends.
  net::LinkOptions links;         // With the gateway secret, and the listener's TLS.
  std::shared_ptr<net::TlsContext> dialling_tls;
  std::function<const JournalState&()> journal;  // Called only while the member serves.
};

// A member's senders and its receiver. They run only while it serves.
class Gateways {
 public:
  static constexpr std::size_t kMaxSenders = 64;
  static constexpr std::size_t kMaxThreads = 256;  // Over all senders.

  // Uses a TcpTransport. Takes the gateway port without listening, or throws an Error.
  Gateways(net::EventLoop& loop, const GatewayOptions& options);
  // `journal` is called only while the member serves.
  Gateways(Scheduler& loop, std::unique_ptr<Transport> transport,
           std::function<const JournalState&()> journal);
  ~Gateways();

  // Loads the senders, starts them and listens. The queues must be loaded, and take no client before `ready`.
  void start(Store& store, queues::Queues& queues, Task ready,
             std::function<void(const std::string&)> failed);
  // Closes every link and writes nothing more. It may be called at any time. Whoever serves next sends the
  // unacknowledged batches again.
  void stop();

  // Each throws an Error, having changed nothing, or calls `done` once the change is committed.
  void create(const SenderSettings& settings, bool paused, Task done);
  void change(const SenderSettings& settings, Task done);
  void set_paused(const std::string& name, bool paused, Task done);
  void repin(const std::string& name, Task done);
  // The backlog goes with it.
  void remove(const std::string& name, Task done);

  // These are empty while it is stopped.
  [[nodiscard]] std::vector<GatewayStatus> list() const;
  [[nodiscard]] std::optional<GatewayStatus> find(const std::string& name) const;
  [[nodiscard]] ReceiverStatus receiver() const;

 private:
  struct Running;

  [[nodiscard]] Running& running() const;
  [[nodiscard]] BacklogSender& named(const std::string& name) const;
  void check(const SenderSettings& settings) const;
  void load(const std::optional<std::string>& history, const Rows& senders);
  // Starts the sender on a new branch. The caller must call store_branches() before the backlog takes a
  // message.
  void run_sender(SenderRecord record);
  void store_branches();
  void divide_memory();

  Scheduler& loop_;
  const std::unique_ptr<Transport> transport_;
  const std::function<const JournalState&()> journal_;
  std::unique_ptr<Running> running_;
};

}  // namespace baton::gateway
