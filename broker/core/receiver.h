#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "broker/core/bodies.h"
#include "broker/core/channel.h"
#include "broker/session/consumer.h"

namespace baton::core {

// One consumer or browser of a session.
class Receiver final : private session::Consumer::Sink {
 public:
  // `name` is the client's for the queue. Throws Refused.
  Receiver(Channel& channel, std::int64_t id, std::string name, const queues::QueueStatus& queue,
           std::string selector, bool browse, std::int32_t priority);

  // In bytes. -1 lifts the limit, and 0 takes back what is left.
  void add_credit(std::int32_t bytes);
  // Delivers what there is, and then a marker with that number, for which the client waits.
  void force_delivery(std::int64_t sequence);
  // The session may have been started.
  void resume();

  // With `and_earlier`, it covers all deliveries up to that one. False if the message has gone back to its
  // queue, or was delivered over another connection.
  bool acknowledge(std::int64_t message, bool and_earlier);
  // The client has dropped the message, since it has expired by the client's clock.
  void drop_expired(std::int64_t message);
  // The client has emptied its buffer. With `first_failed`, its application had seen the first of those.
  void give_back(bool first_failed);
  void close() { consumer_->end(session::Ending::kOrderly); }

 private:
  // A message that has not gone out whole.
  struct Sending {
    session::Tag tag = 0;
    MessagePtr message;  // Null once its headers have gone out.
    std::uint32_t failed_deliveries = 0;
    std::optional<CoreBody> body;  // Empty while it is being converted. Later, what is left of it.
    std::unique_ptr<session::Download> download;  // Has the bytes of the body, if it is streamed.

    // Whether its next piece is in memory.
    [[nodiscard]] bool ready() const { return message || !download || download->ready(); }
  };

  bool ready() override { return !sending_ && can_send(); }
  session::Tag next_tag() override { return next_tag_++; }
  void deliver(session::Tag tag, const queues::Delivery& delivery) override;
  void on_drained() override { send_marker(); }
  void on_taken_back(session::Tag /*tag*/) override {}
  void on_given_back(session::Tag /*tag*/) override {}
  void on_ended(const Refused& cause) override;

  [[nodiscard]] bool running() const { return !ended_ && (channel_.started || consumer_->browsing()); }
  [[nodiscard]] bool has_credit() const { return unlimited_ || credit_ > 0; }
  bool can_send();
  void convert_off_loop();
  void send_pieces();
  void charge(std::size_t bytes) { credit_ -= static_cast<std::int64_t>(bytes); }
  // These return whether it was the last piece.
  bool send_first_piece(Sending& sending, const CoreBody& body);
  bool send_chunk(Sending& sending, CoreBody& body);
  void stop_sending();
  void review_marker();
  void send_marker();

  Channel& channel_;
  const std::int64_t id_;
  const std::string name_;
  const std::string address_;
  const AddressKind kind_;
  Handle record_;
  bool ended_ = false;

  std::int64_t credit_ = 0;
  bool unlimited_ = false;
  Handle waiting_for_room_;
  std::optional<Sending> sending_;
  Lifetime while_sending_;
  std::optional<std::int64_t> marker_;
  Handle marker_timer_;

  // A client that has failed over may still acknowledge what it got from the last member, so tags start at
  // random. Those from `first_valid_` on that are not held have been acknowledged.
  session::Tag next_tag_;
  session::Tag first_valid_;
  std::unique_ptr<session::Consumer> consumer_;
};

}  // namespace baton::core
