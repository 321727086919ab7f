#pragma once

#include <string>

#include "broker/core/codec.h"
#include "broker/message/message.h"

namespace baton::core {

// A request to create a queue or a subscription.
struct NewQueue {
  std::string address;
  std::string name;
  std::string filter;
  AddressKind kind = AddressKind::kAny;
  bool durable = false;
  bool temporary = false;  // It ends with the connection.
  bool shared = false;     // A JMS shared subscription.
  Request request;
  // The first option that would change how messages are delivered and that Baton lacks, as a URL names it.
  std::string unsupported_option;

  static NewQueue read(Reader& in);
  static NewQueue read_shared(Reader& in);
};

}  // namespace baton::core
