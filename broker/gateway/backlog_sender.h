#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "broker/gateway/gateway_status.h"
#include "broker/queues/queues.h"
#include "replication/gateway/sender.h"

namespace baton::gateway {

// A sender and its backlog, which is a hidden queue of the same name.
class BacklogSender final : private SenderContext, private queues::Consumer {
 public:
  using MakeDispatcher = std::function<std::unique_ptr<Dispatcher>()>;

  // The backlog must exist.
  BacklogSender(Scheduler& loop, queues::Queues& queues, MakeDispatcher make_dispatcher, SenderRecord record);

  Sender& sender() { return sender_; }
  [[nodiscard]] const SenderSettings& settings() const { return sender_.record().settings; }
  [[nodiscard]] GatewayStatus status() const;

  [[nodiscard]] bool copies(const Message& message) const;
  // Messages from other sites may take a backlog to twice its limit. If they were held back at the limit, as
  // this site's producers are, a ring of sites with full backlogs would deadlock.
  [[nodiscard]] bool too_full_to_relay() const;

 private:
  [[nodiscard]] bool passes(const Message& message) const;

  void store(const SenderRecord& record, Task committed) override;
  void wake_backlog() override { feed_->wake(); }
  void remove_from_backlog(std::uint64_t sequence) override;
  [[nodiscard]] bool backlog_is_empty() const override;
  std::unique_ptr<Dispatcher> make_dispatcher() override { return make_dispatcher_(); }

  // Without a link the messages stay on the disk, where they keep no memory from local consumers.
  [[nodiscard]] bool ready() override { return sender_.connected() && sender_.wants_messages(); }
  void deliver(queues::Delivery delivery) override;

  queues::Queues& queues_;
  MakeDispatcher make_dispatcher_;
  Sender sender_;
  std::unique_ptr<queues::Feed> feed_;
  queues::Receipt receipt_;  // A backlog's receipts differ only in their sequence.
  Lifetime lifetime_;
};

using BacklogSenders = std::map<std::string, BacklogSender, std::less<>>;

}  // namespace baton::gateway
