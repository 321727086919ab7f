#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>

#include "tests/fuzz/amqp_session_checker.h"

namespace baton::fuzz {

// Follows one connection in both directions, and throws an Error when the broker breaks a rule of AMQP. It
// shares no code with the broker. The client may break any rule.
class ConnectionChecker {
 public:
  explicit ConnectionChecker(Ledger& ledger) : ledger_(ledger) {}

  // The body of an AMQP frame, which must be well formed.
  void from_client(std::uint16_t channel, std::string_view body);
  // The client sends bytes that may mean anything. From here on, only the form of the broker's frames is
  // checked.
  void lose_track();
  // A whole frame or a protocol header.
  void from_broker(std::string_view bytes);
  void on_broker_hung_up();
  // The broker has had the time and the means to answer all that the client has sent.
  void check_at_rest();
  // At a rest: whether the broker should deliver any message of the audited queue that is available.
  [[nodiscard]] bool has_ready_consumer(std::uint64_t max_unsettled) const;

  // For a client that wants to send valid frames.
  [[nodiscard]] const SessionChecker* session(std::uint16_t channel) const;
  [[nodiscard]] const SeenTransactions& transactions() const { return transactions_; }
  [[nodiscard]] bool is_over() const { return closed_by_client_ || hung_up_; }

 private:
  void on_broker_frame(std::uint16_t channel, const Item& frame, std::string_view payload);

  Ledger& ledger_;
  bool lost_track_ = false;
  bool has_amqp_header_ = false;
  bool opened_by_client_ = false;
  bool opened_by_broker_ = false;
  bool closed_by_client_ = false;
  bool closed_by_broker_ = false;
  bool hung_up_ = false;
  std::uint64_t largest_frame_ = 512;

  SeenTransactions transactions_;
  std::deque<SessionChecker> sessions_;
  std::size_t begins_answered_ = 0;
  std::map<std::uint16_t, SessionChecker*> by_client_channel_;
  std::map<std::uint16_t, SessionChecker*> by_broker_channel_;
  std::deque<std::uint16_t> client_channels_;  // Of sessions_.
};

}  // namespace baton::fuzz
