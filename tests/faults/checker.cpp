#include "tests/faults/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

namespace baton::faults {
namespace {

class Checker {
 public:
  explicit Checker(const History& history) : history_(history), effects_(history.transactions.size()) {}

  std::vector<Violation> run() {
    for (const Delivery& delivery : history_.deliveries) check_delivery(delivery);
    for (const auto& [message, send] : history_.sends) check_send(message, send);
    for (const auto& [key, last] : last_delivery_)
      if (last->transaction) ++effects_.at(*last->transaction).applied;
    for (TransactionId id = 0; id < effects_.size(); ++id) check_transaction(id);
    for (const std::string& stall : history_.stalls) violations_.push_back({Rule::kRecoversAlone, stall});
    for (const std::string& member : history_.acknowledged_alone)
      violations_.push_back({Rule::kEnoughCopies, member + " acknowledged a send that only it had"});
    for (const Sighting& sighting : history_.sightings) check_sighting(sighting);
    for (const auto& [member, lag] : history_.standby_lag)
      if (lag > 0)
        violations_.push_back({Rule::kStandbyCatchesUp, fmt::format("{} lacks {} entries", member, lag)});
    return std::move(violations_);
  }

 private:
  // How many of a transaction's sends and consumes took effect, and how many did not.
  struct Effects {
    std::size_t applied = 0;
    std::size_t undone = 0;
  };

  void report(Rule rule, Site site, const std::string& queue, const MessageId& message,
              std::string_view what) {
    violations_.push_back({rule, fmt::format("{}:{} in {} {} {}", message.producer, message.number,
                                             site == Site::kLocal ? "local" : "remote", queue, what)});
  }

  [[nodiscard]] Fate fate_of(const Send& send) const {
    return send.transaction ? history_.transactions.at(*send.transaction) : send.fate;
  }

  void check_delivery(const Delivery& delivery) {
    const auto broke = [&](Rule rule, std::string_view what) {
      report(rule, delivery.site, delivery.queue, delivery.message, what);
    };
    const auto sent = history_.sends.find(delivery.message);
    if (sent == history_.sends.end() || sent->second.queue != delivery.queue ||
        (delivery.site == Site::kRemote && !history_.copied.contains(delivery.queue)))
      return broke(Rule::kNothingInvented, "was never sent there");
    if (fate_of(sent->second) == Fate::kRefused) broke(Rule::kNothingInvented, "was refused or rolled back");

    const Delivery* earlier = std::exchange(last_delivery_[{delivery.site, delivery.message}], &delivery);
    if (earlier == nullptr) {
      auto& highest = highest_[{delivery.site, delivery.queue, delivery.message.producer}];
      if (delivery.message.number < highest) broke(Rule::kOrderKept, fmt::format("came after {}", highest));
      highest = std::max(highest, delivery.message.number);
    } else if (earlier->final || (earlier->transaction && earlier->transaction == delivery.transaction)) {
      broke(Rule::kOneCopy, "was there twice");
    } else if (earlier->transaction) {
      if (history_.transactions.at(*earlier->transaction) == Fate::kDone)
        return broke(Rule::kNothingBackAfterCommit, "came again after it was consumed");
      ++effects_.at(*earlier->transaction).undone;
    }
  }

  void check_send(const MessageId& message, const Send& send) {
    const bool arrived = last_delivery_.contains({Site::kLocal, message});
    if (!arrived && fate_of(send) == Fate::kDone)
      report(Rule::kNothingLost, Site::kLocal, send.queue, message, "was acknowledged and never delivered");
    if (send.transaction) {
      Effects& effects = effects_.at(*send.transaction);
      ++(arrived ? effects.applied : effects.undone);
    }
    if (history_.copied.contains(send.queue) && arrived != last_delivery_.contains({Site::kRemote, message}))
      report(Rule::kSitesAgree, arrived ? Site::kRemote : Site::kLocal, send.queue, message,
             "is missing, though the other site has it");
  }

  void check_transaction(TransactionId id) {
    const auto [applied, undone] = effects_[id];
    const bool rolled_back = history_.transactions[id] == Fate::kRefused;
    if (applied == 0 || (undone == 0 && !rolled_back)) return;
    violations_.push_back(
        {Rule::kTransactionsWhole, fmt::format("{} of the {} steps of {}transaction {} took effect", applied,
                                               applied + undone, rolled_back ? "rolled-back " : "", id)});
  }

  // Epochs order the sites' turns, so no site may serve once the other has been seen serving a later one.
  void check_sighting(const Sighting& sighting) {
    std::uint64_t& highest = highest_sequence_[sighting.site];
    highest = std::max(highest, sighting.sequence);
    if (!sighting.serving) return;
    first_serving_.try_emplace({sighting.epoch, sighting.site}, &sighting);
    // A peer has replaced this member, which does not know yet. It can commit nothing.
    if (sighting.sequence < highest) return;
    for (auto turn = first_serving_.lower_bound({sighting.epoch, ""}); turn != first_serving_.end(); ++turn) {
      const Sighting& other = *turn->second;
      if (other.site == sighting.site || other.answered > sighting.asked) continue;
      violations_.push_back(
          {Rule::kOneSiteServes,
           fmt::format("{} of {} served in epoch {} after {} of {} had in epoch {}", sighting.member,
                       sighting.site, sighting.epoch, other.member, other.site, other.epoch)});
      return;
    }
  }

  const History& history_;
  std::map<std::pair<Site, MessageId>, const Delivery*> last_delivery_;
  std::map<std::tuple<Site, std::string, std::string>, std::uint64_t> highest_;
  std::map<std::string, std::uint64_t> highest_sequence_;                           // By site.
  std::map<std::pair<std::uint64_t, std::string>, const Sighting*> first_serving_;  // By epoch and site.
  std::vector<Effects> effects_;
  std::vector<Violation> violations_;
};

}  // namespace

std::string_view name_of(Rule rule) {
  constexpr std::array kNames{"nothing lost",       "nothing invented",  "nothing back after a commit",
                              "transactions whole", "order kept",        "one copy",
                              "sites agree",        "recovers alone",    "enough copies",
                              "one site serves",    "standby catches up"};
  return kNames.at(static_cast<std::size_t>(rule));
}

std::vector<Violation> check(const History& history) { return Checker(history).run(); }

}  // namespace baton::faults
