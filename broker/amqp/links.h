#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "broker/amqp/link.h"

namespace baton::amqp {

// One connection's links: attaches and frees them, and passes Proton's events on to them. `frame` is always
// the one that Proton has just been given.
class Links {
 public:
  explicit Links(Client& client) : client_(client) {}

  void on_attach(pn_link_t* link, const Frame& frame);
  void on_flow(pn_link_t* link, const Frame& frame);
  void on_delivery(pn_delivery_t* delivery, const Frame& frame);
  void on_detach(pn_link_t* link, bool closed);
  void on_end(pn_session_t* session);
  // Does what the frame asks for and Proton has no event for.
  void after_events(const Frame& frame);

  // Fails the links and dooms the transactions whose rights the user has lost.
  void review_rights();
  void stop_all(Link::Ending ending);

 private:
  void refuse(pn_link_t* link, const Frame& frame, const Condition& error);
  void check_all_were_held(const Frame& frame, std::uint64_t held);

  Client& client_;
  std::map<pn_link_t*, std::unique_ptr<Link>> links_;
  std::uint64_t deliveries_in_frame_ = 0;
};

}  // namespace baton::amqp
