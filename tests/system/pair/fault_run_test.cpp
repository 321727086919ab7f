#include <gmock/gmock.h>

#include "tests/faults/checker.h"
#include "tests/support/process.h"

namespace baton::faults {
namespace {

using enum Fate;
using enum Rule;

// Starts from a history that keeps every rule, though much in it is in doubt.
class HistoryChecker : public testing::Test {
 protected:
  enum : TransactionId { kCommitted, kRolledBack, kUnsure };

  HistoryChecker() {
    history.transactions = {kDone, kRefused, kInDoubt};
    history.copied = {"copied"};
    history.sends = {{{"p", 1}, {"q", kDone}},        {{"p", 2}, {"q", kInDoubt}},
                     {{"p", 3}, {"q", kDone}},        {{"p", 4}, {"q", kRefused}},
                     {{"p", 5}, {"q", kInDoubt}},     {{"g", 1}, {"copied", kDone}},
                     {{"g", 2}, {"copied", kInDoubt}}};
    deliver({"p", 1});
    deliver({"p", 1}, kRolledBack);
    deliver({"p", 1}, kCommitted);
    deliver({"p", 3}, kUnsure);
    drain({"p", 3});
    drain({"p", 5});
    drain({"g", 1}, "copied");
    drain({"g", 1}, "copied", Place::kRemote);
  }

  void deliver(const MessageId& message, std::optional<TransactionId> transaction = {}) {
    history.deliveries.push_back({Place::kLocal, "q", message, transaction});
  }
  void drain(const MessageId& message, const std::string& queue = "q", Place place = Place::kLocal) {
    history.deliveries.push_back({place, queue, message, std::nullopt, true});
  }
  void send_in(TransactionId transaction, const MessageId& message) {
    history.sends[message] = {.queue = "q", .transaction = transaction};
  }

  // Each is asked for after the one before was answered.
  Sighting& see(Sighting sighting) {
    sighting.asked = Instant{} + 2s * history.sightings.size();
    sighting.answered = sighting.asked + 1s;
    return history.sightings.emplace_back(std::move(sighting));
  }

  [[nodiscard]] std::set<Rule> broken() const {
    std::set<Rule> rules;
    for (const Violation& violation : check(history)) rules.insert(violation.rule);
    return rules;
  }

  History history;
};

TEST_F(HistoryChecker, AcceptsRedeliveryAndEitherEndOfADoubt) { EXPECT_THAT(broken(), testing::IsEmpty()); }

TEST_F(HistoryChecker, FindsALostMessage) {
  history.sends[{"p", 2}].fate = kDone;
  EXPECT_EQ(broken(), std::set{kNothingLost});
}

TEST_F(HistoryChecker, FindsInventedMessages) {
  drain({"nobody", 1});
  drain({"p", 2}, "another queue");
  drain({"p", 2}, "q", Place::kRemote);
  history.sends[{"p", 5}].fate = kRefused;
  EXPECT_EQ(broken(), std::set{kNothingInvented});
  EXPECT_EQ(check(history).size(), 4);
}

TEST_F(HistoryChecker, FindsAMessageThatCameBack) {
  drain({"p", 1});
  EXPECT_EQ(broken(), std::set{kNothingBackAfterCommit});
}

TEST_F(HistoryChecker, FindsASendThatOutlivedItsTransactionsConsume) {
  send_in(kUnsure, {"t", 1});
  EXPECT_THAT(broken(), testing::IsEmpty());
  drain({"t", 1});
  EXPECT_EQ(broken(), std::set{kTransactionsWhole});
}

TEST_F(HistoryChecker, FindsACommittedTransactionWithoutItsSend) {
  send_in(kCommitted, {"t", 1});
  EXPECT_EQ(broken(), (std::set{kNothingLost, kTransactionsWhole}));
}

TEST_F(HistoryChecker, FindsAMessageThatARollbackDidNotReturn) {
  history.transactions.push_back(kRefused);
  history.sends[{"r", 1}] = {"q", kDone};
  deliver({"r", 1}, history.transactions.size() - 1);
  EXPECT_EQ(broken(), std::set{kTransactionsWhole});
}

TEST_F(HistoryChecker, FindsAChangeOfOrder) {
  drain({"p", 2});
  EXPECT_EQ(broken(), std::set{kOrderKept});
}

TEST_F(HistoryChecker, FindsASecondCopyAtEitherSiteOrInOneTransaction) {
  drain({"p", 5});
  drain({"g", 1}, "copied", Place::kRemote);
  history.sends[{"r", 1}] = {"q", kDone};
  deliver({"r", 1}, kCommitted);
  deliver({"r", 1}, kCommitted);
  EXPECT_EQ(broken(), std::set{kOneCopy});
  EXPECT_EQ(check(history).size(), 3);
}

TEST_F(HistoryChecker, FindsAMessageThatOnlyOneSiteHas) {
  for (const Place place : {Place::kLocal, Place::kRemote}) {
    drain({"g", 2}, "copied", place);
    EXPECT_EQ(broken(), std::set{kSitesAgree});
    history.deliveries.pop_back();
  }
}

TEST_F(HistoryChecker, FindsAMessageWithoutItsDivertedCopy) {
  history.diverted = {"copied"};
  EXPECT_EQ(broken(), std::set{kDivertsAgree});
  drain({"g", 1}, "copied", Place::kDiverted);
  EXPECT_THAT(broken(), testing::IsEmpty());
}

TEST_F(HistoryChecker, FindsAnOldValueInPlaceOfTheLastOrBesideIt) {
  for (const std::uint64_t number : {1, 2, 3})
    history.sends[{"v", number}] = {.queue = "values", .fate = kDone, .last_value_key = "key"};
  drain({"v", 2}, "values");
  EXPECT_EQ(broken(), std::set{kNothingLost});
  drain({"v", 3}, "values");
  EXPECT_EQ(broken(), std::set{kLastValueOnly});
  history.deliveries.erase(history.deliveries.end() - 2);
  EXPECT_THAT(broken(), testing::IsEmpty());
}

TEST_F(HistoryChecker, ExcusesOnlyWhatADisasterMayCost) {
  history.sends[{"p", 1}].delivered_in_disaster = true;
  drain({"p", 1});
  history.sends[{"g", 2}].sent_in_disaster = true;
  drain({"g", 2}, "copied", Place::kRemote);
  EXPECT_THAT(broken(), testing::IsEmpty());

  drain({"p", 1});
  for (const std::uint64_t number : {1, 2}) {
    send_in(kUnsure, {"t", number});
    history.sends[{"t", number}].sent_in_disaster = true;
  }
  drain({"t", 1});
  EXPECT_EQ(broken(), (std::set{kOneCopy, kTransactionsWhole}));
}

TEST_F(HistoryChecker, FindsAStall) {
  history.stalls.emplace_back("nobody went live");
  EXPECT_EQ(broken(), std::set{kRecoversAlone});
}

TEST_F(HistoryChecker, FindsAnAcknowledgementOnOneCopy) {
  history.acknowledged_alone.emplace_back("a");
  EXPECT_EQ(broken(), std::set{kEnoughCopies});
}

TEST_F(HistoryChecker, FindsASiteThatServesAfterItsSuccessor) {
  see({.site = "east", .member = "a", .serving = true, .epoch = 1, .sequence = 1});
  see({.site = "west", .member = "d", .serving = true, .epoch = 2, .sequence = 3});
  see({.site = "east", .member = "a", .serving = false, .epoch = 1, .sequence = 1});
  // A slow answer may describe the time before the switchover.
  see({.site = "east", .member = "a", .serving = true, .epoch = 1, .sequence = 1}).asked = Instant{};
  EXPECT_THAT(broken(), testing::IsEmpty());
  see({.site = "east", .member = "a", .serving = true, .epoch = 1, .sequence = 1});
  EXPECT_EQ(broken(), std::set{kOneSiteServes});
}

TEST_F(HistoryChecker, AcceptsAMemberThatDoesNotKnowThatAPeerReplacedIt) {
  see({.site = "east", .member = "b", .serving = true, .epoch = 1, .sequence = 2});
  see({.site = "west", .member = "d", .serving = true, .epoch = 2, .sequence = 4});
  see({.site = "east", .member = "a", .serving = true, .epoch = 1, .sequence = 1});
  EXPECT_THAT(broken(), testing::IsEmpty());
}

TEST_F(HistoryChecker, FindsAStandbyThatStaysBehind) {
  history.standby_lag = {{"d", 0}, {"e", 1}};
  EXPECT_EQ(broken(), std::set{kStandbyCatchesUp});
  EXPECT_EQ(check(history).size(), 1);
}

TEST(FaultRun, AShortOneKeepsEveryRule) {
  const test::Outcome outcome =
      test::run({.arguments = {test::built_program("fault_runner"), "--seed", "1", "--faults", "15"}}, 200s);
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST(FaultRun, FindsLossesAndADuplicateThatWerePlantedInTheRealQueues) {
  const test::TempDir logs;
  const test::Outcome outcome = test::run(
      {.arguments = {test::built_program("fault_runner"), "--faults", "0", "--plant", "--logs", logs.path()}},
      200s);
  EXPECT_EQ(outcome.status, 1) << outcome;
  for (const char* finding : {"nothing lost: [a-z]+:[0-9]+ in local kept", "nothing lost: quoter",
                              "diverts agree: reporter", "one copy: [a-z]+:[0-9]+ in local receipts"})
    EXPECT_THAT(outcome.out, testing::ContainsRegex(finding));
}

}  // namespace
}  // namespace baton::faults
