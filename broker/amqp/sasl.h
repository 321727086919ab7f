#pragma once

#include <functional>
#include <string>

#include "broker/access/access.h"
#include "broker/amqp/frame.h"

namespace baton::amqp {

// The server's side of SASL PLAIN and ANONYMOUS. It is done before Proton sees a byte, so a client may send
// its open while its password is still being hashed.
class Sasl {
 public:
  // `done` comes with the outcome already in `out`, perhaps inside on_frame(). kBusy has no outcome: most
  // clients give up for good after any SASL failure, even `sys-temp`, but retry a closed connection.
  Sasl(Access& access, std::string source, std::string& out, std::function<void(Login)> done);

  // No frame may be passed while this holds.
  [[nodiscard]] bool busy() const { return checking_; }
  void on_frame(const Frame& frame);
  [[nodiscard]] const std::string& user() const { return user_; }

 private:
  void log_in(std::string_view response);
  void finish(Login login);
  void send(Descriptor kind, std::string_view field);

  Access& access_;
  const std::string source_;
  std::string& out_;
  std::function<void(Login)> done_;
  bool challenged_ = false;
  bool checking_ = false;
  std::string user_;
  Handle login_;
};

}  // namespace baton::amqp
