#pragma once

#include <functional>
#include <string_view>

#include "broker/amqp/frame.h"
#include "broker/session/client.h"
#include "broker/session/wire.h"

namespace baton::amqp {

// The server's side of SASL PLAIN, ANONYMOUS and EXTERNAL.
class Sasl {
 public:
  // `done` comes after the outcome has been written, perhaps inside on_frame(). kBusy has no outcome: most
  // clients give up for good after any SASL failure, even `sys-temp`, but retry a closed connection.
  Sasl(session::Client& client, session::Wire& wire, std::function<void(Login)> done);

  // Holds the input while a password is checked, since a client may send its open without waiting.
  void on_frame(const Frame& frame);

 private:
  void log_in(std::string_view response);
  void log_in_by_certificate(std::string_view act_as);
  void refuse(std::string_view cause);
  void finish(Login login);
  void send(Descriptor kind, std::string_view field);

  session::Client& client_;
  session::Wire& wire_;
  std::function<void(Login)> done_;
  bool challenged_ = false;
};

}  // namespace baton::amqp
