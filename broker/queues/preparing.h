#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "broker/queues/prepared_status.h"
#include "broker/queues/publishing.h"

namespace baton::queues {

// What transaction managers and operators do with XA transactions, from their prepare on. A prepared one is
// in the journal: its sends are stored but in no queue, and the messages that it acknowledges stay held.
// Every callback comes once the change may be confirmed to producers.
class Preparing {
 public:
  enum class Decider { kManager, kOperator };

  explicit Preparing(Components& components) : components_(components) {}

  [[nodiscard]] std::optional<PreparedStatus> find(const std::string& xid) const;
  [[nodiscard]] std::vector<PreparedStatus> list() const;
  // Whether an earlier call for it is still under way. No other may be made until then.
  [[nodiscard]] bool is_changing(const std::string& xid) const;

  // As Publishing::commit(), with every check of a commit. Of `status`, it takes the XID, the user and the
  // client. The XID must be new.
  void prepare(PreparedStatus status, Transaction transaction, std::function<void(const Refused*)> done);
  // `outcome` is kCommitted or kRolledBack. Throws Refused unless the transaction is prepared and undecided,
  // and never for lack of room.
  void decide(const std::string& xid, PreparedState outcome, Decider decider, Task done);
  // Drops the record of an operator's decision. Throws Refused unless there is one.
  void forget(const std::string& xid, Task done);

 private:
  Components& components_;
};

}  // namespace baton::queues
