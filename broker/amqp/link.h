#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "broker/amqp/peer.h"
#include "broker/amqp/terminus.h"

namespace baton::amqp {

class Channel;

// Our end of a link: what attaching and detaching have in common for producers, consumers and coordinators.
class Link {
 public:
  // Links of opposite directions may have the same name.
  struct Name {
    bool client_receives = false;
    std::string text;

    auto operator<=>(const Name&) const = default;
  };

  Link(Channel& channel, const Frame& attach);
  virtual ~Link() = default;

  [[nodiscard]] const Name& name() const { return name_; }
  [[nodiscard]] bool stopped() const { return stopped_; }

  // Answers once what the link has made is committed. Returns false if it has refused the link instead.
  bool on_attach(const Frame& frame);
  // Not after stop().
  virtual void on_flow(const Frame& frame) = 0;
  virtual Handled on_transfer(const Frame& frame) = 0;
  void on_detach(bool closed, bool with_error);
  // Unless it has been sent already.
  void send_detach(bool closed);

  // Lets go of what it has in the session layer. Only the first call counts.
  void stop(session::Ending ending);

 protected:
  // What our attach says beyond repeating the client's.
  struct Accepted {
    std::string terminus;  // Encoded: the source of a consumer, the target of the others.
    std::uint64_t max_message_size = 0;
  };

  // Takes up what the client asks for, or throws Refused.
  virtual Accepted accept(const Frame& attach) = 0;
  // Our attach has been sent.
  virtual void start() {}
  virtual void on_stop(session::Ending ending) = 0;
  // After on_stop(): the client has closed the link for good. It may throw Refused.
  virtual void on_closed() {}

  // Stops the link, and closes it with that error.
  void fail(const Condition& error);
  [[nodiscard]] const std::optional<Condition>& error() const { return error_; }
  void send_flow(std::uint32_t delivery_count, std::uint32_t credit, bool drain = false,
                 std::string_view properties = {});

  [[nodiscard]] Channel& channel() const { return channel_; }
  [[nodiscard]] Peer& peer() const { return peer_; }
  [[nodiscard]] std::uint32_t handle() const { return handle_; }

  template <typename Function>
  auto guard(Function function) const {
    return lifetime_.guard(std::move(function));
  }

 private:
  // Without `accepted` it refuses the link. Throws if the answer would not fit in a frame.
  [[nodiscard]] std::string answer_to(const Frame& attach, const std::optional<Accepted>& accepted) const;
  void refuse(const Frame& attach, const Condition& error);

  Channel& channel_;
  Peer& peer_;
  const Name name_;
  const std::uint32_t handle_;
  Handle record_;
  bool attach_sent_ = false;
  bool detach_sent_ = false;
  bool stopped_ = false;
  std::optional<Condition> error_;
  Lifetime lifetime_;
};

}  // namespace baton::amqp
