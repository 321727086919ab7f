#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "broker/session/consumer.h"
#include "broker/session/xa_transactions.h"

namespace baton::session {

// What a transaction manager does through one session of a client. The session works in at most one XA
// transaction at a time, and can prepare and decide any that its user began. A user who may administer every
// address can do that with all.
class XaSession {
 public:
  using Done = std::function<void(const XaResult&)>;

  static constexpr Duration kDefaultTimeout = 5min;
  static constexpr Duration kLongestTimeout = 24h;

  explicit XaSession(Client& client) : client_(client) {}
  XaSession(const XaSession&) = delete;
  XaSession& operator=(const XaSession&) = delete;
  ~XaSession();

  // For the transactions that it starts from now on.
  Duration timeout = kDefaultTimeout;

  // Where its sends and acknowledgements go. Empty outside an XA transaction.
  [[nodiscard]] std::optional<TransactionId> transaction() const { return part_; }

  XaResult start(const std::string& xid);
  XaResult join(const std::string& xid);
  XaResult resume(const std::string& xid);
  XaResult suspend();
  XaResult end(const std::string& xid, bool failed);
  // The client worked in this transaction on another member, where that work is lost.
  void continue_lost(const std::string& xid);
  // Rolls back the transaction that it works in, if any, and leaves it.
  void abandon(const std::string& cause);
  // The session is over. If its client is lost, nobody is likely to finish its last transaction either.
  void leave(Ending ending);

  // These answer once all that the answer depends on may be confirmed, perhaps after this object is gone.
  void prepare(const std::string& xid, const Done& done);
  void commit(const std::string& xid, bool one_phase, const Done& done);
  void roll_back(const std::string& xid, const Done& done);
  void forget(const std::string& xid, const Done& done);
  void recover(std::function<void(const std::vector<std::string>& xids)> done);

 private:
  friend class XaTransactions;

  // Ends a call that has changed nothing.
  struct Failure {
    XaResult result;
  };

  [[nodiscard]] XaTransactions& all() const;
  [[nodiscard]] queues::Preparing& preparing() const;
  [[nodiscard]] bool may_use(const std::string& user) const;
  void check_user(const std::string& xid, const std::string& user) const;
  [[nodiscard]] XaTransactions::Open& open(const std::string& xid) const;
  [[nodiscard]] std::optional<queues::PreparedStatus> stored(const std::string& xid) const;
  [[nodiscard]] XaTransactions::Open take_finished(const std::string& xid);
  void enter(const std::string& xid, XaTransactions::Open& transaction);
  XaResult hand_in_part();
  void roll_back_if_own(const std::string& xid, const XaResult& why) const;
  void on_rolled_back(const XaResult& why);
  void decide(const queues::PreparedStatus& status, queues::PreparedState outcome, const Done& done);
  void answer(const Done& done, XaResult result) const;
  static XaResult result_of(const std::function<void()>& call);
  void answer_if_failed(const Done& done, const std::function<void()>& call) const;

  Client& client_;
  std::string xid_;  // Of the transaction that it works in, or last worked in.
  std::optional<TransactionId> part_;
  std::optional<XaResult> rolled_back_;  // Set if the transaction has ended under `part_`.
};

}  // namespace baton::session
