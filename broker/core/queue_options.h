#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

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
  // Those that it sets, with their values, as a URL has them.
  std::vector<std::pair<std::string_view, std::string>> options;

  static NewQueue read(Reader& in);
  static NewQueue read_shared(Reader& in);
};

}  // namespace baton::core
