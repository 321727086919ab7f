#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "broker/amqp/link.h"
#include "broker/amqp/peer.h"

namespace baton::amqp {

class ConsumerLink;

// What the standard calls a session. It is named after its channel, since "session" means broker/session
// here. It numbers deliveries, keeps to the client's window, and passes frames on to its links. We answer on
// the client's own channel and handle numbers.
class Channel {
 public:
  // Counts the deliveries that we send. Its lower 32 bits are the delivery-id.
  using DeliveryNumber = session::Tag;

  // Answers the begin.
  Channel(Peer& peer, const Frame& begin);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // An attach, flow, transfer, disposition or detach.
  Handled on_frame(const Frame& frame);
  void stop_links(session::Ending ending);
  // Unless it has been sent already, with an error.
  void send_end(const Condition* error = nullptr);

  // ---- For its links

  [[nodiscard]] Peer& peer() const { return peer_; }
  [[nodiscard]] std::uint16_t number() const { return number_; }
  // Begins a flow frame with the session's state.
  void add_flow_fields(ListWriter& fields) const;

  // Whether the client takes another transfer frame. If not, `when_window` tasks run once it does.
  [[nodiscard]] bool has_window() const { return window_ > 0; }
  [[nodiscard]] Handle when_window(Task task) { return awaiting_window_.add(std::move(task)); }
  void count_sent_transfer();

  [[nodiscard]] DeliveryNumber next_delivery() const { return next_delivery_; }
  // Uses up next_delivery(). Dispositions that name it go to `link`, if there is one, until forget().
  void begin_delivery(ConsumerLink* link);
  void forget(DeliveryNumber delivery) { unsettled_.erase(delivery); }

  // Throws unless the ID of a delivery that the client begins is later than those before it.
  void check_incoming_id(std::uint32_t id);

  // The address of the dynamic node of the link with that name. It is made unless a detach has left it
  // behind.
  const std::string& dynamic_node(const Link::Name& link, const Terminus& asked);

 private:
  void doom_transaction_of(const Frame& frame);
  void on_attach(const Frame& frame);
  void on_flow(const Frame& frame, Link* link);
  Handled on_disposition(const Frame& frame);
  void on_detach(const Frame& frame, Link& link);
  void delete_node(const Link::Name& link);
  void fail(const Condition& error);

  struct Node {
    std::string address;
    bool expires_with_link = false;
    Handle record;
  };

  Peer& peer_;
  const std::uint16_t number_;
  const std::uint32_t highest_handle_;  // That the client takes.
  Handle record_;
  bool ended_ = false;  // By us. Frames are then ignored until the client's end.

  std::uint32_t next_incoming_id_;
  std::uint32_t next_outgoing_id_ = 0;
  std::int64_t window_;
  session::WaitList awaiting_window_;
  std::optional<std::uint32_t> last_incoming_delivery_;

  // It starts high, so that counting back from it by 32 bits cannot go below zero.
  DeliveryNumber next_delivery_ = DeliveryNumber{1} << 32;
  std::map<DeliveryNumber, ConsumerLink*> unsettled_;
  // How much of a disposition's range has been handled in earlier turns of the loop.
  std::uint64_t disposed_so_far_ = 0;

  std::map<Link::Name, Node> nodes_;
  std::map<Link::Name, std::uint32_t> handles_;
  std::map<std::uint32_t, std::unique_ptr<Link>> links_;
};

}  // namespace baton::amqp
