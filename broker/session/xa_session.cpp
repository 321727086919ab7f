#include "broker/session/xa_session.h"

#include <tuple>
#include <utility>

#include "broker/session/client.h"

namespace baton::session {
namespace {

using queues::PreparedState;

XaResult outcome_of(const Refused* refused) {
  return refused == nullptr ? XaResult{} : XaResult{XaCode::kRolledBack, refused->what()};
}

XaResult operators_decision(PreparedState state) {
  return {state == PreparedState::kCommitted ? XaCode::kCommittedByOperator : XaCode::kRolledBackByOperator,
          fmt::format("an operator has decided the transaction: it is {}", name_of(state))};
}

}  // namespace

XaSession::~XaSession() {
  if (part_ && !rolled_back_) all().find(xid_)->working.erase(this);
}

XaTransactions& XaSession::all() const { return client_.clients().xa_transactions(); }
queues::Preparing& XaSession::preparing() const { return client_.queues().preparing(); }

bool XaSession::may_use(const std::string& user) const {
  return user == client_.user() || client_.has_right(config::Right::kAdminister, "#");
}

// Not kUnknownXid, on which a transaction manager would forget a transaction that still needs its decision.
void XaSession::check_user(const std::string& xid, const std::string& user) const {
  if (may_use(user)) return;
  throw Failure{{XaCode::kUnavailable,
                 fmt::format("the transaction {} is another user's, and user '{}' may not administer '#'",
                             xid, client_.user())}};
}

std::optional<queues::PreparedStatus> XaSession::stored(const std::string& xid) const {
  if (preparing().is_changing(xid))
    throw Failure{{XaCode::kUnavailable, "the transaction is being prepared or decided just now"}};
  auto status = preparing().find(xid);
  if (status) check_user(xid, status->user);
  return status;
}

XaTransactions::Open& XaSession::open(const std::string& xid) const {
  XaTransactions::Open* transaction = all().find(xid);
  if (transaction == nullptr && stored(xid))
    throw Failure{{XaCode::kWrongState, "the transaction is prepared"}};
  if (transaction == nullptr) throw Failure{{XaCode::kUnknownXid, "there is no transaction " + xid}};
  check_user(xid, transaction->user);
  return *transaction;
}

XaResult XaSession::result_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Failure& failure) {
    return failure.result;
  } catch (const Refused& refused) {
    return {XaCode::kUnavailable, refused.what()};
  }
  return {};
}

void XaSession::enter(const std::string& xid, XaTransactions::Open& transaction) {
  if (part_) throw Failure{{XaCode::kWrongState, "the session is working in the transaction " + xid_}};
  part_ = client_.transactions().begin();
  xid_ = xid;
  transaction.working.insert(this);
}

XaResult XaSession::start(const std::string& xid) {
  return result_of([&] {
    if (all().find(xid) != nullptr || preparing().is_changing(xid) || preparing().find(xid))
      throw Failure{{XaCode::kRepeatedXid, "there is already a transaction " + xid}};
    // A manager that times a transaction out may never end it, and a pool then gives the session to another.
    abandon("its session has started another transaction");
    XaTransactions::Open& transaction = all().begin(xid, client_, timeout);
    try {
      enter(xid, transaction);
    } catch (const Refused&) {
      all().roll_back(xid, {});
      throw;
    }
  });
}

XaResult XaSession::join(const std::string& xid) {
  return result_of([&] {
    XaTransactions::Open& transaction = open(xid);
    if (!transaction.working.contains(this)) enter(xid, transaction);
  });
}

XaResult XaSession::resume(const std::string& xid) {
  return result_of([&] {
    XaTransactions::Open& transaction = open(xid);
    if (transaction.suspended == 0) throw Failure{{XaCode::kWrongState, "the transaction is not suspended"}};
    enter(xid, transaction);
    --transaction.suspended;
  });
}

XaResult XaSession::hand_in_part() {
  const TransactionId part = std::exchange(part_, std::nullopt).value();
  if (rolled_back_) {
    client_.transactions().roll_back(part);
    return std::exchange(rolled_back_, std::nullopt).value();
  }
  XaTransactions::Open& transaction = *all().find(xid_);
  transaction.working.erase(this);
  all().add(transaction, client_.transactions().detach(part));
  return {};
}

XaResult XaSession::suspend() {
  if (!part_) return {XaCode::kWrongState, "the session is working in no transaction"};
  if (!rolled_back_) ++all().find(xid_)->suspended;
  return hand_in_part();
}

XaResult XaSession::end(const std::string& xid, bool failed) {
  constexpr const char* kEndedAsFailed = "its transaction manager ended it as failed";
  if (part_ && xid_ == xid) {
    if (failed) client_.transactions().doom(*part_, kEndedAsFailed);
    return hand_in_part();
  }
  return result_of([&] {
    XaTransactions::Open& transaction = open(xid);
    if (transaction.suspended > 0) --transaction.suspended;
    if (failed && transaction.failure.empty()) transaction.failure = kEndedAsFailed;
  });
}

// Throws Refused if the session cannot work in any transaction, since what follows would then take effect at
// once.
void XaSession::continue_lost(const std::string& xid) {
  const XaResult why{XaCode::kRolledBack, "its client was cut off while it worked in it"};
  abandon(why.cause);
  roll_back_if_own(xid, why);
  part_ = client_.transactions().begin();
  xid_ = xid;
  on_rolled_back(why);
}

void XaSession::on_rolled_back(const XaResult& why) {
  rolled_back_ = why;
  client_.transactions().undo_now(part_.value(), why.cause);
}

void XaSession::abandon(const std::string& cause) {
  if (!part_) return;
  if (!rolled_back_) all().roll_back(xid_, {XaCode::kRolledBack, cause});
  hand_in_part();
}

void XaSession::leave(Ending ending) {
  // An application may close its session before the manager ends the transaction through another.
  if (ending == Ending::kOrderly && part_) hand_in_part();
  if (ending == Ending::kOrderly) return xid_.clear();
  const XaResult why{XaCode::kRolledBack, "the connection of one of its sessions was lost"};
  abandon(why.cause);
  roll_back_if_own(xid_, why);
}

void XaSession::roll_back_if_own(const std::string& xid, const XaResult& why) const {
  if (const auto* known = all().find(xid); known != nullptr && may_use(known->user))
    all().roll_back(xid, why);
}

// An answer such as "no such transaction" may rest on a change that is not in the journal yet.
void XaSession::answer(const Done& done, XaResult result) const {
  client_.when_confirmed([done, result = std::move(result)] { done(result); });
}

void XaSession::answer_if_failed(const Done& done, const std::function<void()>& call) const {
  if (XaResult result = result_of(call); result.code != XaCode::kOk) answer(done, std::move(result));
}

XaTransactions::Open XaSession::take_finished(const std::string& xid) {
  const XaTransactions::Open& transaction = open(xid);
  if (!transaction.working.empty() || transaction.suspended > 0)
    throw Failure{{XaCode::kWrongState, "a session has not ended its work in the transaction"}};
  if (transaction.failure.empty()) return all().take(xid);
  const XaResult why{XaCode::kRolledBack, transaction.failure};
  all().roll_back(xid, why);
  throw Failure{why};
}

void XaSession::prepare(const std::string& xid, const Done& done) {
  answer_if_failed(done, [&] {
    // A client repeats a prepare that a failover has cut off.
    if (const auto status = stored(xid))
      return answer(done, status->state == PreparedState::kPrepared
                              ? XaResult{}
                              : XaResult{XaCode::kWrongState, operators_decision(status->state).cause});
    XaTransactions::Open transaction = take_finished(xid);
    preparing().prepare({xid, transaction.user, transaction.client}, std::move(transaction.work),
                        [done](const Refused* refused) { done(outcome_of(refused)); });
  });
}

void XaSession::decide(const queues::PreparedStatus& status, PreparedState outcome, const Done& done) {
  if (status.state != PreparedState::kPrepared) return answer(done, operators_decision(status.state));
  preparing().decide(status.xid, outcome, queues::Preparing::Decider::kManager, [done] { done({}); });
}

void XaSession::commit(const std::string& xid, bool one_phase, const Done& done) {
  answer_if_failed(done, [&] {
    if (const auto status = stored(xid)) {
      if (one_phase)
        throw Failure{{XaCode::kWrongState, "the transaction is prepared, so it needs two phases"}};
      return decide(*status, PreparedState::kCommitted, done);
    }
    std::ignore = open(xid);
    if (!one_phase) throw Failure{{XaCode::kWrongState, "the transaction is not prepared"}};
    client_.queues().publishing().commit(take_finished(xid).work,
                                         [done](const Refused* refused) { done(outcome_of(refused)); });
  });
}

void XaSession::roll_back(const std::string& xid, const Done& done) {
  answer_if_failed(done, [&] {
    const XaResult why{XaCode::kRolledBack, "its transaction manager has rolled it back"};
    const bool own = part_ && xid_ == xid;
    if (own) abandon(why.cause);
    if (const auto status = stored(xid)) return decide(*status, PreparedState::kRolledBack, done);
    if (!own) {
      std::ignore = open(xid);
      all().roll_back(xid, why);
    }
    answer(done, {});
  });
}

void XaSession::forget(const std::string& xid, const Done& done) {
  answer_if_failed(done, [&] {
    const auto status = stored(xid);
    if (!status || status->state == PreparedState::kPrepared)
      throw Failure{{XaCode::kUnknownXid, "no operator has decided a transaction " + xid}};
    preparing().forget(xid, [done] { done({}); });
  });
}

void XaSession::recover(std::function<void(const std::vector<std::string>&)> done) {
  std::vector<std::string> xids;
  for (queues::PreparedStatus& status : preparing().list())
    if (may_use(status.user)) xids.push_back(std::move(status.xid));
  client_.when_confirmed([done = std::move(done), xids = std::move(xids)] { done(xids); });
}

}  // namespace baton::session
