#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/connection.h"
#include "client/message.h"
#include "net/event_loop.h"

namespace baton::client {

struct Delivery {
  Message message;
  Receiver* receiver = nullptr;
  DeliveryId id{};
};

// A Connection with its own event loop, which runs only during a call. A call throws an Error that names the
// cause if the connection gives up, if the broker refuses the link, or after `patience` without progress.
class BlockingClient {
 public:
  // Connects during the first call. The handlers in `options` are called too.
  explicit BlockingClient(ConnectionOptions options, Duration patience = 30s);
  ~BlockingClient();

  // Waits for a connection, and returns its URL.
  Url connect();

  // A message that left but got no outcome within `patience` is in doubt. None is sent twice.
  Result send(const std::string& address, const Message& message, const Transaction* transaction = nullptr);
  // In order and pipelined, with a result for each. After a loss it goes on with the next unsent message.
  std::vector<Result> send_all(const std::string& address, const std::vector<Message>& messages,
                               const Transaction* transaction = nullptr);

  // Optional, before the first use of an address: opens its link with these options, ignoring their handlers,
  // `window` and `prefetch`. A receiver is attached when this returns, so a topic's subscription exists by
  // then.
  void open_sender(SenderOptions options);
  void open_receiver(ReceiverOptions options);

  // Takes up to `most` messages, unsettled, waiting up to `wait` for the first. Nothing is fetched ahead.
  std::vector<Delivery> fetch(const std::string& address, std::size_t most, Duration wait);
  // The settlement is sent during the next call on the client. False if the connection was lost, in which
  // case the broker will deliver the message again.
  static bool settle(const Delivery& delivery, Disposition disposition,
                     const Transaction* transaction = nullptr);

  // Takes and accepts one message.
  std::optional<Message> receive(const std::string& address, Duration wait);
  // Takes and accepts messages until the broker has no more. Waits up to `patience` for the first `at_least`.
  std::vector<Message> receive_all(const std::string& address, std::size_t at_least = 0);

  Transaction declare();
  Result commit(const Transaction& transaction);
  Result roll_back(const Transaction& transaction);

  // True if the broker answered, and so has read every settlement.
  bool close();

 private:
  struct Outbox;
  struct Inbox;

  bool wait_for(const std::function<bool()>& done, Duration limit);
  void require(const std::function<bool()>& done, const std::string& what);
  void turn_loop();
  void await_attach(Inbox& box, const std::string& address);
  Result discharge(const Transaction& transaction, bool commit);

  Duration patience_;
  net::EventLoop loop_;
  std::optional<std::string> failure_;
  std::map<std::string, std::unique_ptr<Outbox>> outboxes_;
  std::map<std::string, std::unique_ptr<Inbox>> inboxes_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace baton::client
