#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "bench/payloads.h"

namespace baton::bench {

// Writes the bodies, and checks what is received against what was accepted.
class Ledger {
 public:
  // A body starts with the run, the sender and that sender's count.
  static constexpr std::size_t kStampBytes = 16;

  struct Counts {
    std::uint64_t accepted = 0;
    std::uint64_t received = 0;  // Different messages.
    std::uint64_t missing = 0;   // Accepted, and not received so far.
    std::uint64_t duplicates = 0;
    std::uint64_t out_of_order = 0;  // Behind a later one of the same sender, at the same receiver.
    std::uint64_t damaged = 0;       // Changed, or never sent.
    std::uint64_t foreign = 0;       // From another run.
  };

  Ledger(std::uint32_t run, std::size_t senders, std::size_t body_bytes)
      : run_(run), body_bytes_(body_bytes), payloads_(body_bytes - kStampBytes), senders_(senders) {}

  [[nodiscard]] const Counts& counts() const { return counts_; }

  // Returns the number of a new message.
  std::uint64_t add(std::uint32_t sender) {
    senders_[sender].states.push_back(0);
    return senders_[sender].states.size() - 1;
  }

  // Overwrites the end of `encoded`, where the body is.
  void write_body(std::uint32_t sender, std::uint64_t number, std::string& encoded) const {
    const Stamp stamp{run_, sender, number};
    char* body = encoded.data() + encoded.size() - body_bytes_;
    std::memcpy(body, &stamp, sizeof stamp);
    payload_of(stamp).copy(body + sizeof stamp, body_bytes_);
  }

  void accept(std::uint32_t sender, std::uint64_t number) {
    auto& state = senders_[sender].states[number];
    state |= kAccepted;
    ++counts_.accepted;
    if ((state & kReceived) == 0) ++counts_.missing;
  }

  // Brokers change the sections in front of the body, and none adds a footer.
  void receive(std::size_t receiver, std::string_view encoded) {
    if (encoded.size() < body_bytes_) return void(++counts_.foreign);
    const auto body = encoded.substr(encoded.size() - body_bytes_);
    Stamp stamp{};
    std::memcpy(&stamp, body.data(), sizeof stamp);
    if (stamp.run != run_) return void(++counts_.foreign);
    if (stamp.sender >= senders_.size() || stamp.number >= senders_[stamp.sender].states.size() ||
        body.substr(sizeof stamp) != payload_of(stamp))
      return void(++counts_.damaged);

    auto& sender = senders_[stamp.sender];
    auto& state = sender.states[stamp.number];
    if ((state & kReceived) != 0) return void(++counts_.duplicates);
    state |= kReceived;
    ++counts_.received;
    if ((state & kAccepted) != 0) --counts_.missing;
    auto& latest = sender.latest_at[receiver];
    if (stamp.number < latest) ++counts_.out_of_order;
    latest = std::max(latest, stamp.number);
  }

 private:
  static constexpr std::uint8_t kAccepted = 1;
  static constexpr std::uint8_t kReceived = 2;

  struct Stamp {
    std::uint32_t run;
    std::uint32_t sender;
    std::uint64_t number;
  };
  static_assert(sizeof(Stamp) == kStampBytes);

  struct SenderLedger {
    std::deque<std::uint8_t> states;
    std::map<std::size_t, std::uint64_t> latest_at;
  };

  [[nodiscard]] std::string_view payload_of(const Stamp& stamp) const {
    return payloads_.of(stamp.number + 37 * std::uint64_t{stamp.sender});
  }

  std::uint32_t run_;
  std::size_t body_bytes_;
  Payloads payloads_;
  std::vector<SenderLedger> senders_;
  Counts counts_;
};

}  // namespace baton::bench
