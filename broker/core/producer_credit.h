#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "broker/core/channel.h"

namespace baton::core {

// The bytes that one session may send to each address. A client blocks until it gets what it has asked for,
// and gets nothing while the queue or the disk is full. Addresses are UTF-16, as in the packets.
class ProducerCredit {
 public:
  ProducerCredit(Channel& channel, session::Producer& producer) : channel_(channel), producer_(producer) {}

  void ask(std::string_view address, std::int32_t bytes);
  // Returns whether the client had credit left. One that was told to do without never has.
  bool spend(std::string_view address, std::size_t bytes);

 private:
  // More than a client keeps itself.
  static constexpr std::size_t kMaxAddresses = 2048;

  struct Account {
    std::int64_t balance = 0;
    std::int64_t asked = 0;
    Handle record;
  };
  using Accounts = std::map<std::string, Account, std::less<>>;

  void grant_if_room(Accounts::value_type& entry);

  Channel& channel_;
  session::Producer& producer_;
  Accounts accounts_;
  bool waiting_ = false;
  Lifetime lifetime_;
};

}  // namespace baton::core
