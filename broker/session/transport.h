#pragma once

#include "broker/message/refused.h"

namespace baton::session {

// What the session layer needs from a protocol's connection.
class Transport {
 public:
  virtual ~Transport() = default;

  // While there are more holds than releases, the protocol passes on no request from the client.
  virtual void hold_input() = 0;
  virtual void release_input() = 0;

  // Tells the client the cause, closes the connection, and calls Client::leave() inside this call.
  virtual void disconnect(const Refused& cause) = 0;
  // The same without a word, for a client that has not opened yet.
  virtual void hang_up() = 0;
};

}  // namespace baton::session
