#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "client/url.h"

namespace baton::net {
class EventLoop;
class TlsContext;
}  // namespace baton::net

// An AMQP 1.0 client on an event loop. No handler runs inside the call that caused it, and every handler is
// optional. Handlers may call anything here, and may destroy the connection.
namespace baton::client {

enum class Outcome {
  kAccepted,
  kRejected,  // The broker does not have it.
  kInDoubt,   // The connection or the link was lost first.
};

struct Result {
  Outcome outcome = Outcome::kAccepted;
  std::string cause;  // Such as "amqp:not-found: no queue is named x".

  [[nodiscard]] bool accepted() const { return outcome == Outcome::kAccepted; }
};

// A local transaction. It ends, rolled back, with the network connection on which it was declared.
struct Transaction {
  std::string id;
  std::uint64_t generation = 0;
};

struct SenderOptions {
  std::string address;  // Empty for the anonymous relay.
  bool topic = false;
  std::size_t window = 1000;  // Messages without an outcome, at most.

  // Called after each batch of input from the broker, if Sender::ready() is true.
  std::function<void()> on_ready;
  // Called once for each send. The client never sends a message again by itself.
  std::function<void(std::uint64_t tag, const Result&)> on_outcome;
  // The broker refused or closed the link. It is attached again only after the next reconnect.
  std::function<void(const std::string& cause)> on_refused;
};

class Sender {
 public:
  virtual ~Sender() = default;

  // Connected, with credit, and with room in the window.
  [[nodiscard]] virtual bool ready() const = 0;
  // Only while ready(). `encoded` comes from Message::encode(), and `tag` is the caller's name for it.
  virtual void send(std::string_view encoded, std::uint64_t tag,
                    const Transaction* transaction = nullptr) = 0;
};

enum class Disposition {
  kAccept,
  kReject,
  kRelease,        // Back to the queue, not counted as a failed delivery.
  kFail,           // Back to the queue, counted as a failed delivery.
  kUndeliverable,  // As kFail, and never to this receiver again.
};

// Unique within its receiver, across reconnects too.
enum class DeliveryId : std::uint64_t {};

struct ReceiverOptions {
  std::string address;
  bool topic = false;
  std::string subscription;  // Makes a topic's subscription durable, under this name and the container ID.
  std::string selector;
  bool browse = false;
  bool dynamic = false;  // Instead of `address`: the broker makes a temporary queue.
  // Messages on their way or not yet settled, at most. With 0 only add_credit() asks for messages.
  std::size_t prefetch = 1000;

  // The link is attached, also after each reconnect. Credit from add_credit() does not survive one.
  std::function<void()> on_attached;
  // `encoded` is for Message::decode(), and is valid only during the call.
  std::function<void(DeliveryId, std::string_view encoded)> on_message;
  // The broker has used or given back all credit after drain().
  std::function<void()> on_drained;
  // As for a sender.
  std::function<void(const std::string& cause)> on_refused;
};

class Receiver {
 public:
  virtual ~Receiver() = default;

  [[nodiscard]] virtual bool attached() const = 0;
  // The broker's name for the source, which a dynamic one needs. Empty unless attached().
  [[nodiscard]] virtual std::string address() const = 0;
  // These two do nothing unless attached().
  virtual void add_credit(std::size_t messages) = 0;
  virtual void drain() = 0;
  // False if the link that delivered it is gone: the broker will deliver the message again.
  virtual bool settle(DeliveryId delivery, Disposition disposition,
                      const Transaction* transaction = nullptr) = 0;
};

struct ConnectionOptions {
  // Tried in order. One that is slow to answer does not hold up the next, and the first to answer is used.
  std::vector<Url> urls;
  std::string user;  // SASL PLAIN if set, else ANONYMOUS.
  std::string password;
  std::shared_ptr<net::TlsContext> tls;  // Needed for amqps URLs.
  std::string container_id;              // Random if empty.

  bool reconnect = true;           // If false, each URL is tried once, and a lost connection stays lost.
  Duration retry_delay = 10ms;     // Between two tries of one URL.
  Duration connect_timeout = 10s;  // For one try, up to the broker's open frame.
  Duration idle_timeout = 30s;     // A broker that is silent for this long counts as lost. 0 for no limit.

  std::function<void(const Url&)> on_connected;
  // Called after the sends that are in doubt have got that outcome.
  std::function<void(const std::string& cause)> on_disconnected;
  // The connection has given up: credentials were refused, or `reconnect` is off.
  std::function<void(const std::string& cause)> on_failed;
};

// Connects at once, and again after each loss, with all its links. Destruction drops the socket.
class Connection {
 public:
  Connection(net::EventLoop& loop, ConnectionOptions options);
  ~Connection();

  // Links live as long as the connection.
  Sender& open_sender(SenderOptions options);
  Receiver& open_receiver(ReceiverOptions options);

  // Gives kInDoubt unless connected.
  void declare(std::function<void(const Result&, const Transaction&)> done);
  // kAccepted: committed. kRejected: rolled back.
  void commit(const Transaction& transaction, std::function<void(const Result&)> done);
  void roll_back(const Transaction& transaction, std::function<void(const Result&)> done);

  // Sends what is pending and a close frame. `done` learns whether the broker answered it.
  void close(std::function<void(bool answered)> done);

  // The URL in use. Null while not connected.
  [[nodiscard]] const Url* connected() const;
  // Why each URL failed when it was last tried.
  [[nodiscard]] std::string last_failures() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace baton::client
