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
  // A body ends with the run, the sender and that sender's count.
  static constexpr std::size_t kStampBytes = 16;
  static constexpr std::size_t kMaxSubscribers = 10'000;

  struct Counts {
    std::uint64_t accepted = 0;
    std::uint64_t received = 0;  // Different messages. One of a topic counts once every subscriber has it.
    std::uint64_t missing = 0;   // Accepted, and not received so far.
    std::uint64_t duplicates = 0;
    std::uint64_t out_of_order = 0;  // Behind a later one of the same sender, at the same receiver.
    std::uint64_t damaged = 0;       // Changed, or never sent.
    std::uint64_t foreign = 0;       // From another run.
  };

  // `sizes` are those of the bodies, in rising order. With one subscriber, the receivers share the messages.
  // With more, each receiver is a subscriber and must get them all.
  Ledger(std::uint32_t run, std::size_t senders, const std::vector<std::uint64_t>& sizes,
         std::size_t subscribers = 1)
      : run_(run),
        sizes_(sizes),
        subscribers_(subscribers),
        senders_(senders, SenderLedger{.seen_by = std::vector<std::vector<bool>>(subscribers)}) {
    for (const auto size : sizes) payloads_.emplace_back(size - kStampBytes);
  }

  [[nodiscard]] const Counts& counts() const { return counts_; }

  // Returns the number of a new message.
  std::uint64_t add(std::uint32_t sender) {
    senders_[sender].states.emplace_back();
    for (auto& seen : senders_[sender].seen_by) seen.push_back(false);
    return senders_[sender].states.size() - 1;
  }

  // Which of the sizes a message has. A size that is n times the smallest comes every nth time, so that
  // each size carries about the same share of the bytes.
  [[nodiscard]] std::size_t size_index(std::uint64_t number) const {
    std::size_t index = sizes_.size() - 1;
    while ((number + 1) % (sizes_[index] / sizes_[0]) != 0) --index;
    return index;
  }

  // Overwrites the end of `encoded`, where the body is.
  void write_body(std::uint32_t sender, std::uint64_t number, std::string& encoded) const {
    const Stamp stamp{run_, sender, number};
    const auto payload = payload_of(stamp);
    char* stamp_at = encoded.data() + encoded.size() - sizeof stamp;
    payload.copy(stamp_at - payload.size(), payload.size());
    std::memcpy(stamp_at, &stamp, sizeof stamp);
  }

  void accept(std::uint32_t sender, std::uint64_t number) {
    auto& state = senders_[sender].states[number];
    state.accepted = 1;
    ++counts_.accepted;
    if (state.arrivals < subscribers_) ++counts_.missing;
  }

  // Brokers change the sections in front of the body, and none adds a footer.
  void receive(std::size_t receiver, std::string_view encoded) {
    Stamp stamp{};
    if (encoded.size() < sizeof stamp) return void(++counts_.foreign);
    std::memcpy(&stamp, encoded.data() + encoded.size() - sizeof stamp, sizeof stamp);
    encoded.remove_suffix(sizeof stamp);
    if (stamp.run != run_) return void(++counts_.foreign);
    if (stamp.sender >= senders_.size() || stamp.number >= senders_[stamp.sender].states.size() ||
        !encoded.ends_with(payload_of(stamp)))
      return void(++counts_.damaged);

    auto& sender = senders_[stamp.sender];
    auto& seen = sender.seen_by[subscribers_ == 1 ? 0 : receiver];
    if (seen[stamp.number]) return void(++counts_.duplicates);
    seen[stamp.number] = true;
    auto& latest = sender.latest_at[receiver];
    if (stamp.number < latest) ++counts_.out_of_order;
    latest = std::max(latest, stamp.number);

    auto& state = sender.states[stamp.number];
    if (++state.arrivals < subscribers_) return;
    ++counts_.received;
    if (state.accepted != 0) --counts_.missing;
  }

 private:
  struct Stamp {
    std::uint32_t run;
    std::uint32_t sender;
    std::uint64_t number;
  };
  static_assert(sizeof(Stamp) == kStampBytes);

  // Small, since a soak keeps one for each of a hundred million messages.
  struct State {
    std::uint16_t accepted : 1 = 0;
    std::uint16_t arrivals : 15 = 0;
  };

  struct SenderLedger {
    std::deque<State> states;
    std::vector<std::vector<bool>> seen_by;  // By subscriber, then by number.
    std::map<std::size_t, std::uint64_t> latest_at;
  };

  [[nodiscard]] std::string_view payload_of(const Stamp& stamp) const {
    return payloads_[size_index(stamp.number)].of(stamp.number + 37 * std::uint64_t{stamp.sender});
  }

  std::uint32_t run_;
  std::vector<std::uint64_t> sizes_;
  std::size_t subscribers_;
  std::vector<Payloads> payloads_;  // One for each size.
  std::vector<SenderLedger> senders_;
  Counts counts_;
};

}  // namespace baton::bench
