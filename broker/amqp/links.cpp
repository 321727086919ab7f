#include "broker/amqp/links.h"

#include <proton/condition.h>
#include <proton/delivery.h>
#include <proton/link.h>
#include <proton/session.h>

#include <utility>

#include "broker/amqp/consumer_link.h"
#include "broker/amqp/coordinator_link.h"
#include "broker/amqp/producer_link.h"
#include "broker/amqp/terminus.h"

namespace baton::amqp {
namespace {

constexpr std::uint64_t kMaxAbandoned = 4096;

std::unique_ptr<Link> link_for(Client& client, pn_link_t* link, const Frame& frame) {
  if (pn_link_is_sender(link)) return std::make_unique<ConsumerLink>(client, link, frame);
  if (frame.fields[attach::kTarget].descriptor() == Descriptor::kCoordinator)
    return std::make_unique<CoordinatorLink>(client, link, frame);
  return std::make_unique<ProducerLink>(client, link, frame);
}

// Repeats the settle modes, and the terminus that is the client's own.
void echo_attach(pn_link_t* link, const Frame& frame) {
  pn_link_set_snd_settle_mode(link, pn_link_remote_snd_settle_mode(link));
  pn_link_set_rcv_settle_mode(link, pn_link_remote_rcv_settle_mode(link));
  if (pn_link_is_sender(link)) {
    Terminus(frame.fields[attach::kTarget]).echo(pn_link_target(link), pn_link_remote_target(link));
  } else {
    Terminus(frame.fields[attach::kSource]).echo(pn_link_source(link), pn_link_remote_source(link));
  }
}

}  // namespace

void Links::on_attach(pn_link_t* link, const Frame& frame) {
  if (client_.abandoned > kMaxAbandoned)
    throw Condition(condition::kLimitExceeded,
                    "the client has left more than {} deliveries unread on closed links", kMaxAbandoned);
  Link& ours = *(links_[link] = link_for(client_, link, frame));
  echo_attach(link, frame);
  try {
    if (links_.size() > client_.limits.max_links)
      throw Refused(Refused::Why::kLimit, "the connection has {} links (limits.max_links)",
                    client_.limits.max_links);
    ours.attach(frame);
  } catch (const Refused& refused) {
    return refuse(link, frame, Condition(refused));
  }
  client_.queues.when_committed(client_.wire.answer_later([link, &ours] {
    pn_link_open(link);
    ours.review_right();
    ours.start();
  }));
}

void Links::refuse(pn_link_t* link, const Frame& frame, const Condition& error) {
  const bool consumer = pn_link_is_sender(link);
  const Terminus asked(frame.fields[consumer ? attach::kSource : attach::kTarget]);
  client_.refusals.log(
      client_.lasting_description(),
      asked.dynamic()
          ? "a temporary address"
          : fmt::format("a {} '{:.200}'", consumer ? "consumer of" : "producer to", asked.address()),
      error);
  if (client_.qpid_jms && client_.refusals.is_reconnect_loop(frame.fields[attach::kName].text())) {
    // Attached and then closed, it costs the application this link instead of its whole connection.
    asked.echo(consumer ? pn_link_source(link) : pn_link_target(link),
               consumer ? pn_link_remote_source(link) : pn_link_remote_target(link));
  } else {
    // Both ends, since go-amqp takes an attach with either one for a success.
    pn_terminus_set_type(pn_link_source(link), PN_UNSPECIFIED);
    pn_terminus_set_type(pn_link_target(link), PN_UNSPECIFIED);
  }
  pn_link_open(link);
  links_.at(link)->fail(error);
}

void Links::on_flow(pn_link_t* link, const Frame& frame) {
  // Proton also has this event for each transfer that it sends.
  if (frame.kind != Descriptor::kFlow) return;
  if (const auto ours = links_.find(link); ours != links_.end()) ours->second->on_flow(frame);
}

void Links::on_delivery(pn_delivery_t* delivery, const Frame& frame) {
  const auto ours = links_.find(pn_delivery_link(delivery));
  if (ours == links_.end()) return;
  ++deliveries_in_frame_;
  ours->second->on_delivery(delivery, frame);
}

void Links::on_detach(pn_link_t* link, bool closed) {
  Link& ours = *links_.at(link);
  // A client that closes a link over an error of its own does not mean to unsubscribe.
  const bool faulted = pn_condition_is_set(pn_link_remote_condition(link));
  ours.stop(closed && !faulted ? Link::Ending::kClosed : Link::Ending::kDetached);
  // It does not wait for a required backup, since the connection's other links would wait with it.
  client_.queues.when_committed(client_.wire.answer_last([this, link, closed] {
    closed ? pn_link_close(link) : pn_link_detach(link);
    client_.wire.collect();
    const bool receives = pn_link_is_receiver(link);
    links_.erase(link);
    pn_link_free(link);
    // Proton now settles unconfirmed sends without an outcome, which a client could take for success.
    if (std::string unsent; receives) client_.wire.engine().collect(unsent);
  }));
}

void Links::on_end(pn_session_t* session) {
  for (const auto& [link, ours] : links_)
    if (pn_link_session(link) == session) ours->stop(Link::Ending::kDetached);
  client_.queues.when_committed(client_.wire.answer_later([this, session] {
    pn_session_close(session);
    client_.wire.collect();
    std::erase_if(links_, [session](const auto& link) { return pn_link_session(link.first) == session; });
    pn_session_free(session);
  }));
}

void Links::after_events(const Frame& frame) {
  const std::uint64_t deliveries = std::exchange(deliveries_in_frame_, 0);
  if (frame.kind == Descriptor::kDisposition) {
    check_all_were_held(frame, deliveries);
  } else if (frame.kind == Descriptor::kFlow && frame.fields[flow::kHandle].null() &&
             frame.fields[flow::kEcho].is_true()) {
    client_.wire.send_flow(client_.wire.engine().flow_control().session(frame.channel), std::nullopt);
  }
}

// A commit must not tell the client that a message is consumed which went back to its queue with its link.
void Links::check_all_were_held(const Frame& frame, std::uint64_t held) {
  const Value& state = frame.fields[disposition::kState];
  if (state.descriptor() != Descriptor::kTransactionalState ||
      !frame.fields[disposition::kReceives].is_true())
    return;
  const std::uint64_t first = frame.number(disposition::kFirst);
  const std::uint64_t last = frame.fields[disposition::kLast].unsigned_number().value_or(first);
  if (held <= static_cast<std::uint32_t>(last - first))
    client_.transactions.doom(Items(state).next().text(), Transactions::kNotHeld);
}

void Links::review_rights() {
  // One that awaits our attach is reviewed when that is sent.
  for (const auto& [link, ours] : links_)
    if ((pn_link_state(link) & PN_LOCAL_ACTIVE) != 0) ours->review_right();
  client_.transactions.review_sends(
      [this](std::string_view address) { return client_.has_right(config::Right::kSend, address); });
}

void Links::stop_all(Link::Ending ending) {
  const std::set<const void*> in_transaction = client_.transactions.roll_back_all();
  for (const auto& [link, ours] : links_) {
    const bool lost_in_transaction = ending == Link::Ending::kLost && in_transaction.contains(ours.get());
    ours->stop(lost_in_transaction ? Link::Ending::kLostInTransaction : ending);
  }
}

}  // namespace baton::amqp
