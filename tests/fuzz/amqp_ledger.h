#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace baton::fuzz {

// What the clients can know about one message. A request that got no answer may or may not have taken effect,
// so each step has a count of the requests that may have done it, and a flag for one that surely has.
struct Fate {
  std::string tail;      // Its payload from its mark on, which the broker must not change.
  bool audited = false;  // It went to the audited queue, so exactly one copy exists until it is consumed.
  int may_be_stored = 0;
  bool stored = false;
  int may_be_consumed = 0;
  bool consumed = false;
  bool delivered = false;
};

// Follows messages through the broker by a mark in their message IDs. A broken rule throws an Error.
class Ledger {
 public:
  // Nothing deletes or purges it, or the queues that its dead letters go to.
  static constexpr std::string_view kAuditedQueue = "q";

  // A message ID. With `may_be_dropped`, as for an expiry or a duplicate ID, the message is never audited.
  std::string new_mark(bool may_be_dropped);
  // A message in a group may wait for one particular consumer.
  void note_grouped() { ++grouped_; }
  // A client has sent a whole message. `address` is empty for the anonymous relay.
  Fate& on_sent(std::string_view payload, std::string_view address);
  // The first frame of a delivery has come.
  Fate& on_delivered(std::string_view payload, bool browsing);
  void check_intact(const Fate& fate, std::string_view whole_payload) const;
  // So many messages wait in the audited queue, while a consumer is ready for any of them.
  void check_left_waiting(std::uint64_t available) const;
  // `queued` is every message in the broker, after the clients have gone.
  void audit(const std::vector<std::string>& queued);

  // A client has sent bytes that its checker cannot follow, so nothing is known from here on.
  void lose_track() { lost_track_ = true; }
  // How many audited messages are known to have been consumed.
  [[nodiscard]] std::uint64_t consumed() const;

 private:
  Fate& fate_of(std::string_view payload);

  std::map<std::string, Fate, std::less<>> fates_;  // By mark.
  Fate unmarked_;
  std::uint32_t marks_ = 0;
  std::uint64_t grouped_ = 0;
  bool lost_track_ = false;
};

}  // namespace baton::fuzz
