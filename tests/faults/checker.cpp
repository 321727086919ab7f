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

  void report(Rule rule, Place place, const std::string& queue, const MessageId& message,
              std::string_view what) {
    constexpr std::array kPlaces{"local", "remote", "diverted"};
    const auto sent = history_.sends.find(message);
    const std::string when =
        sent == history_.sends.end() ? "" : ". It was sent at " + format_time(sent->second.time);
    violations_.push_back(
        {rule, fmt::format("{}:{} in {} {} {}{}", message.producer, message.number,
                           kPlaces.at(static_cast<std::size_t>(place)), queue, what, when)});
  }

  [[nodiscard]] bool reaches(const std::string& queue, Place place) const {
    return place == Place::kLocal ||
           (place == Place::kRemote ? history_.copied : history_.diverted).contains(queue);
  }

  [[nodiscard]] Fate fate_of(const Send& send) const {
    return send.transaction ? history_.transactions.at(*send.transaction) : send.fate;
  }

  void check_delivery(const Delivery& delivery) {
    const auto broke = [&](Rule rule, std::string_view what) {
      report(rule, delivery.place, delivery.queue, delivery.message,
             delivery.final ? std::string(what) : fmt::format("{}, at {}", what, format_time(delivery.time)));
    };
    const auto sent = history_.sends.find(delivery.message);
    if (sent == history_.sends.end() || sent->second.queue != delivery.queue ||
        !reaches(delivery.queue, delivery.place))
      return broke(Rule::kNothingInvented, "was never sent there");
    const Send& send = sent->second;
    if (fate_of(send) == Fate::kRefused) broke(Rule::kNothingInvented, "was refused or rolled back");
    if (send.delivered_in_disaster && !delivery.final) return;
    if (!send.last_value_key.empty()) {
      const auto [kept, is_first] =
          last_values_.try_emplace({send.queue, send.last_value_key}, delivery.message);
      if (!is_first) broke(Rule::kLastValueOnly, fmt::format("is there beside {}", kept->second.number));
    }

    const Delivery* earlier = std::exchange(last_delivery_[{delivery.place, delivery.message}], &delivery);
    if (earlier == nullptr) {
      auto& highest = highest_[{delivery.place, delivery.queue, delivery.message.producer}];
      if (delivery.message.number < highest && !send.refused_once && !send.delivered_in_disaster)
        broke(Rule::kOrderKept, fmt::format("came after {}", highest));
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
    if (send.delivered_in_disaster) return;
    const bool arrived = last_delivery_.contains({Place::kLocal, message});
    const auto kept = last_values_.find({send.queue, send.last_value_key});
    const bool replaced = kept != last_values_.end() && message < kept->second;
    if (!arrived && !replaced && fate_of(send) == Fate::kDone)
      report(Rule::kNothingLost, Place::kLocal, send.queue, message, "was acknowledged and never delivered");
    if (send.transaction) {
      Effects& effects = effects_.at(*send.transaction);
      ++(arrived ? effects.applied : effects.undone);
    }
    const auto compare_with = [&](Place place, Rule rule) {
      if (reaches(send.queue, place) && arrived != last_delivery_.contains({place, message}))
        report(rule, arrived ? place : Place::kLocal, send.queue, message,
               "is missing, though its copy is there");
    };
    // The lost site may have sent on what it never shipped to its standby.
    if (arrived || !send.sent_in_disaster) compare_with(Place::kRemote, Rule::kSitesAgree);
    compare_with(Place::kDiverted, Rule::kDivertsAgree);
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
  std::map<std::pair<Place, MessageId>, const Delivery*> last_delivery_;
  std::map<std::tuple<Place, std::string, std::string>, std::uint64_t> highest_;
  std::map<std::string, std::uint64_t> highest_sequence_;                           // By site.
  std::map<std::pair<std::uint64_t, std::string>, const Sighting*> first_serving_;  // By epoch and site.
  std::map<std::pair<std::string, std::string>, MessageId> last_values_;            // By queue and key.
  std::vector<Effects> effects_;
  std::vector<Violation> violations_;
};

}  // namespace

std::string_view name_of(Rule rule) {
  constexpr std::array kNames{"nothing lost",       "nothing invented", "nothing back after a commit",
                              "transactions whole", "order kept",       "one copy",
                              "sites agree",        "diverts agree",    "last value only",
                              "recovers alone",     "enough copies",    "one site serves",
                              "standby catches up"};
  return kNames.at(static_cast<std::size_t>(rule));
}

std::vector<Violation> check(const History& history) { return Checker(history).run(); }

}  // namespace baton::faults
