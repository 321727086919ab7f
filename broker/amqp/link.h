#pragma once

#include <proton/terminus.h>
#include <proton/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "broker/access/access.h"
#include "broker/amqp/condition.h"
#include "broker/amqp/frame.h"
#include "broker/amqp/refusals.h"
#include "broker/amqp/transactions.h"
#include "broker/amqp/wire.h"

namespace baton::amqp {

class Terminus;

// What the links of one connection share.
struct Client {
  Scheduler& loop;
  queues::Queues& queues;
  Access& access;
  const config::Limits& limits;
  Wire& wire;
  Refusals& refusals;
  RepeatFilter& warnings;
  const std::string source;  // Its host.

  std::string user;
  std::string container_id;
  bool qpid_jms = false;
  Transactions transactions{queues, limits};
  std::set<std::string, std::less<>> temporaries;
  std::uint64_t unfinished_bytes = 0;  // Of messages that have come in part.
  std::uint64_t unsettled = 0;         // Deliveries to it that we have not settled.
  bool warned_of_unsettled = false;
  std::uint64_t abandoned = 0;  // Deliveries that Proton keeps although their links are gone.

  [[nodiscard]] bool has_right(config::Right right, std::string_view address) const;
  // Throws Refused.
  void check_right(config::Right right, std::string_view address) const;
  [[nodiscard]] std::string description() const;
  // Without what changes when it reconnects, for warnings that must not repeat.
  [[nodiscard]] std::string lasting_description() const;
};

// Our end of a link. Links opens, closes and frees Proton's.
class Link {
 public:
  enum class Ending {
    kDetached,  // Also when its session or connection ends in good order.
    kClosed,
    kLost,
    kLostInTransaction,  // The same, while an open transaction had some of its deliveries.
  };

  Link(Client& client, pn_link_t* link, const Frame& frame);
  virtual ~Link() = default;

  // Takes up what the client asks for and fills in our terminus, or throws Refused.
  virtual void attach(const Frame& frame) = 0;
  // Our attach is on its way.
  virtual void start() = 0;
  virtual void on_flow(const Frame& frame) = 0;
  virtual void on_delivery(pn_delivery_t* delivery, const Frame& frame) = 0;

  // Lets go of what it has in the queues. Only the first call counts.
  void stop(Ending ending);
  // Stops it, and detaches with that error.
  void fail(const Condition& error);
  // Fails it if its user no longer has the right that it was attached by.
  void review_right();

 protected:
  virtual void on_stop(Ending ending) = 0;
  [[nodiscard]] bool stopped() const { return stopped_; }
  // Throws Refused unless the user has that right, which it must then keep for as long as the link lasts.
  void require_right(config::Right right, std::string_view address);
  void send_flow(std::uint32_t delivery_count, int credit, bool drain);
  // Makes the queue or topic for a dynamic terminus, which lasts as long as this link, and returns its name.
  const std::string& create_temporary(const Terminus& asked, pn_terminus_t* answer);

  [[nodiscard]] Client& client() const { return client_; }
  [[nodiscard]] pn_link_t* link() const { return link_; }
  [[nodiscard]] FlowControl::Session& session() const { return session_; }
  template <typename Function>
  auto guard(Function function) const {
    return lifetime_.guard(std::move(function));
  }

 private:
  Client& client_;
  pn_link_t* link_;
  FlowControl::Session& session_;
  std::uint64_t handle_;  // The client's.
  std::optional<std::pair<config::Right, std::string>> right_;
  bool stopped_ = false;
  queues::TemporaryAddress temporary_;
  Lifetime lifetime_;
};

}  // namespace baton::amqp
