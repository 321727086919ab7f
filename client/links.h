#pragma once

#include <proton/codec.h>
#include <proton/types.h>

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "client/connection.h"
#include "client/wire.h"

namespace baton::client {

// What a connection shares with its links.
struct Carrier {
  std::shared_ptr<Wire> wire;    // Null while not connected.
  std::uint64_t generation = 0;  // Rises with each new network connection.
  bool abandoned = false;        // The connection's owner is gone.

  template <typename Handler, typename... Args>
  void call(const Handler& handler, Args&&... args) const {
    if (handler && !abandoned) handler(std::forward<Args>(args)...);
  }
};

// An AMQP link. It outlives a network connection, and attaches again on the next one.
class Link {
 public:
  explicit Link(Carrier& carrier) : carrier_(carrier) {}
  virtual ~Link() = default;

  void attach();
  static void dispatch(pn_event_t* event);
  // The link or its wire has ended.
  void lose(const std::string& cause, bool refused);
  virtual void on_quiet() = 0;

 protected:
  virtual pn_link_t* make(pn_session_t* session) = 0;
  virtual void on_attached() {}
  virtual void on_delivery(pn_delivery_t* delivery) = 0;
  // `lost` is null if the link was not attached.
  virtual void on_lost(pn_link_t* lost, const std::string& cause, bool refused) = 0;

  [[nodiscard]] bool usable() const { return attached_ && carrier_.wire; }

  Carrier& carrier_;
  pn_link_t* link_ = nullptr;

 private:
  bool attached_ = false;
};

class SenderLink : public Link, public Sender {
 public:
  SenderLink(Carrier& carrier, SenderOptions options) : Link(carrier), options_(std::move(options)) {}

  [[nodiscard]] bool ready() const override;
  void send(std::string_view encoded, std::uint64_t tag, const Transaction* transaction) override;
  void on_quiet() override;

 protected:
  pn_link_t* make(pn_session_t* session) override;
  void on_lost(pn_link_t* lost, const std::string& cause, bool refused) override;
  // `declared` is the ID of a new transaction.
  virtual void conclude(std::uint64_t tag, const Result& result, const std::string& declared);

 private:
  void on_delivery(pn_delivery_t* delivery) override;

  const SenderOptions options_;
  std::uint64_t sent_ = 0;
  std::size_t unsettled_ = 0;
  std::vector<std::uint64_t> too_late_;  // Tags of sends in a transaction that had ended.
};

// The link on which transactions are declared and discharged.
class Coordinator final : public SenderLink {
 public:
  using Done = std::function<void(const Result&, const Transaction&)>;

  explicit Coordinator(Carrier& carrier) : SenderLink(carrier, {}) {}

  // Only while connected.
  void declare(Done done);
  void discharge(const Transaction& transaction, bool commit, Done done);
  void on_quiet() override;

 private:
  pn_link_t* make(pn_session_t* session) override;
  void on_lost(pn_link_t* lost, const std::string& cause, bool refused) override;
  void conclude(std::uint64_t tag, const Result& result, const std::string& declared) override;
  void request(std::uint64_t descriptor, const std::function<void(pn_data_t*)>& fill, Done done);

  std::uint64_t requests_ = 0;
  std::deque<std::pair<std::uint64_t, std::string>> unsent_;
  std::map<std::uint64_t, Done> unanswered_;
};

class ReceiverLink final : public Link, public Receiver {
 public:
  ReceiverLink(Carrier& carrier, ReceiverOptions options) : Link(carrier), options_(std::move(options)) {}

  [[nodiscard]] bool attached() const override { return usable(); }
  [[nodiscard]] std::string address() const override;
  void add_credit(std::size_t messages) override;
  void drain() override;
  bool settle(DeliveryId id, Disposition disposition, const Transaction* transaction) override;
  void on_quiet() override;

 private:
  pn_link_t* make(pn_session_t* session) override;
  void on_attached() override { carrier_.call(options_.on_attached); }
  void on_delivery(pn_delivery_t* delivery) override;
  void on_lost(pn_link_t* lost, const std::string& cause, bool refused) override;

  const ReceiverOptions options_;
  std::string arriving_;
  std::uint64_t received_ = 0;
  std::unordered_map<DeliveryId, pn_delivery_t*> unsettled_;
  bool draining_ = false;
};

}  // namespace baton::client
