#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "client/connection.h"
#include "net/event_loop.h"

namespace baton::message_import {

class ConnectionLost : public Error {
 public:
  using Error::Error;
};

// One network connection to a broker, with calls that wait. Peers share a loop, so each keeps its connection
// alive while another waits. After an exception, a Peer must only be closed or destroyed.
class Peer {
 public:
  // Returns once connected. `name` stands for the broker in errors.
  Peer(net::EventLoop& loop, client::ConnectionOptions options, std::string name, Duration patience);

  // False if `limit` passed first. Throws ConnectionLost, or an Error if the broker has refused something.
  bool wait(const std::function<bool()>& done, Duration limit);
  // The same, but after `patience` it throws an Error that says that the broker gave no `what`.
  void require(const std::function<bool()>& done, std::string_view what);

  // Returns once attached.
  client::Receiver& receive(client::ReceiverOptions options);
  // Waits for credit, but not for the outcome.
  void send(const std::string& address, std::string_view payload,
            const client::Transaction* transaction = nullptr);
  void await_outcomes();
  [[nodiscard]] std::size_t senders() const { return senders_.size(); }

  client::Transaction declare();
  // Accepted, or rejected if it was rolled back.
  client::Result commit(const client::Transaction& transaction);
  void close();

 private:
  client::ConnectionOptions with_handlers(client::ConnectionOptions options);
  client::Sender& sender_for(const std::string& address);
  void fail(std::string cause);

  net::EventLoop& loop_;
  const std::string name_;
  const Duration patience_;
  std::optional<std::string> loss_;
  std::optional<std::string> failure_;
  std::map<std::string, client::Sender*> senders_;
  std::size_t unanswered_ = 0;
  std::optional<client::Result> answer_;
  client::Transaction declared_;
  bool closed_ = false;
  client::Connection connection_;
};

}  // namespace baton::message_import
