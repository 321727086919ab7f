#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "tests/fuzz/amqp_item.h"
#include "tests/fuzz/amqp_ledger.h"

namespace baton::fuzz {

// The descriptors that the checkers look for, as the standard numbers them.
namespace code {
enum : std::uint64_t {
  kOpen = 0x10,
  kBegin,
  kAttach,
  kFlow,
  kTransfer,
  kDisposition,
  kDetach,
  kEnd,
  kClose,
  kError = 0x1d,
  kAccepted = 0x24,
  kRejected,
  kReleased,
  kModified,
  kCoordinator = 0x30,
  kDeclare,
  kDischarge,
  kDeclared,
  kTransactionalState,
};
}

inline void require(bool holds, std::string_view otherwise) {
  if (!holds) throw Error("{}", otherwise);
}

// A delivery from the client.
struct SeenSend {
  std::uint32_t id = 0;
  std::string payload;
  std::optional<std::string> transaction;
  Fate* fate = nullptr;  // Of a message that is whole.
  bool settled = false;
  bool settles_second = false;
  bool resumed = false;
  bool aborted = false;
  bool refused = false;

  // Of a request to a coordinator. A commit covers what its transaction had when the commit was sent.
  std::uint64_t request = 0;
  std::string discharges;
  bool commits = false;
  std::vector<const SeenSend*> committed_sends;
  std::vector<Fate*> committed_stores;
  std::vector<Fate*> committed_accepts;
};

// The transactions of one connection, which all its sessions share.
struct SeenTransactions {
  struct Work {
    std::vector<const SeenSend*> sends;
    std::vector<Fate*> accepts;
    bool discharged = false;
  };

  std::map<std::string, Work> work;  // By ID.
  std::vector<std::string> open;     // Declared, and the client has sent no discharge yet.
  std::vector<std::string> declared;
};

// Follows one session in both directions, and throws an Error when the broker breaks a rule.
//
// The broker may not have read all that the client has sent. So it may use the most credit and window that
// any flow since the last rest has given, and it owes its answers only at a rest.
class SessionChecker {
 public:
  // How far the broker may count: transfer frames for a window, deliveries for credit.
  struct Allowance {
    std::uint64_t latest = 0;
    std::uint64_t most = 0;

    void set(std::uint64_t limit) { most = std::max(most, latest = limit); }
  };

  struct Link {
    std::string name;
    std::string address;  // Of the broker's terminus.
    bool client_sends = false;
    bool coordinator = false;
    bool browses = false;
    bool selects = false;  // By a filter, or by having barred a message.
    bool presettles = false;
    bool settles_second = false;
    std::uint64_t default_outcome = 0;
    std::uint64_t max_message_size = 0;

    bool attached = false;  // The broker has answered.
    bool detached_by_client = false;
    bool detached_by_broker = false;

    std::uint32_t first_count = 0;
    std::uint64_t count = 0;  // Deliveries since first_count, and credit that was drained.
    Allowance credit;
    bool odd_counts = false;  // The client's flows are such that no credit can be derived from them.
    bool drains = false;
    bool may_drain = false;
    bool owes_flow = false;

    SeenSend* sending = nullptr;
    std::optional<std::uint32_t> receiving;
    std::string received;

    [[nodiscard]] bool lives() const { return !detached_by_client && !detached_by_broker; }
  };

  SessionChecker(Ledger& ledger, SeenTransactions& transactions, const Item& begin);

  void from_client(const Item& frame, std::string_view payload);
  void from_broker(const Item& frame, std::string_view payload);
  // The broker has had the time and the means to answer all that the client has sent.
  void check_at_rest();
  // At a rest: whether a consumer would take any message of the audited queue.
  [[nodiscard]] bool has_ready_consumer() const;
  // At a rest: the most deliveries that the broker can count as unsettled.
  [[nodiscard]] std::uint64_t unsettled() const;

  // For a client that wants to send valid frames.
  [[nodiscard]] const Link* link(std::uint32_t handle) const;
  [[nodiscard]] std::uint32_t next_send() const { return next_send_; }
  [[nodiscard]] std::uint32_t frames_received() const { return static_cast<std::uint32_t>(frames_received_); }
  [[nodiscard]] std::uint32_t deliveries_received() const {
    return static_cast<std::uint32_t>(deliveries_.size());
  }
  // The oldest delivery on which the client has not decided.
  [[nodiscard]] std::uint32_t first_undecided() const;
  [[nodiscard]] bool ended_by_broker() const { return ended_by_broker_; }

 private:
  struct Delivery {
    Link* link = nullptr;
    Fate* fate = nullptr;
    bool acquired = false;
    bool unsure = false;  // A disposition may have named it before it came.
    bool decided = false;
    bool accepted = false;  // Outside any transaction.
    bool held = false;      // It may count towards limits.max_unsettled.
    bool owed_settlement = false;
    bool settled_by_broker = false;
  };

  void on_client_attach(const Item& frame);
  void on_client_flow(const Item& frame);
  void on_client_transfer(const Item& frame, std::string_view payload);
  void on_whole_send(Link& link, SeenSend& send);
  void on_request(SeenSend& send);
  void on_client_disposition(const Item& frame);
  void decide(Delivery& delivery, const Item& state, bool settled);

  void on_broker_attach(const Item& frame);
  void on_broker_flow(const Item& frame);
  void on_broker_transfer(const Item& frame, std::string_view payload);
  void begin_delivery(Link& link, const Item& frame, std::string_view payload);
  void on_outcome(std::uint32_t id, const Item& frame);
  void on_request_outcome(const SeenSend& send, const Item& outcome);
  void on_settlement(std::uint32_t id, const Item& frame);
  void check_at_rest(Link& link) const;

  Link* client_link(const Item& handle);
  Link& broker_link(const Item& handle);

  Ledger& ledger_;
  SeenTransactions& transactions_;
  bool begun_ = false;
  bool ended_by_client_ = false;
  bool ended_by_broker_ = false;
  bool owes_flow_ = false;

  std::deque<Link> links_;
  std::size_t attaches_answered_ = 0;
  std::map<std::uint64_t, Link*> by_client_handle_;
  std::map<std::uint64_t, Link*> by_broker_handle_;

  const std::uint32_t first_frame_sent_;
  std::uint32_t frames_sent_ = 0;
  std::uint32_t next_send_;
  std::deque<SeenSend> sends_;
  std::map<std::uint32_t, std::pair<Link*, SeenSend*>> unanswered_;

  // The broker numbers its frames and its deliveries from 0.
  std::uint64_t frames_received_ = 0;
  Allowance window_;
  bool odd_window_ = false;
  std::vector<Delivery> deliveries_;
  bool named_future_deliveries_ = false;
};

}  // namespace baton::fuzz
