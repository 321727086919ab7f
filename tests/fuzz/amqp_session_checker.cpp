#include "tests/fuzz/amqp_session_checker.h"

#include <algorithm>
#include <utility>

// Fields are found by their places in the standard's lists. Each function names those that it uses.
namespace baton::fuzz {
namespace {

std::uint32_t uint_in(const Item& field) { return static_cast<std::uint32_t>(field.number); }

// For a field that the broker must set.
std::uint32_t mandatory_uint(const Item& field) {
  require(field.is_uint(), "a mandatory number is missing or has the wrong type");
  return uint_in(field);
}

std::optional<std::string> transaction_in(const Item& state) {
  if (state.descriptor != code::kTransactionalState) return std::nullopt;
  return std::string(state[0].text);
}

Item outcome_in(const Item& state) {
  return state.descriptor == code::kTransactionalState ? state[1] : state;
}

bool is_outcome(const Item& state) {
  return state.descriptor >= code::kAccepted && state.descriptor <= code::kModified;
}

}  // namespace

SessionChecker::SessionChecker(Ledger& ledger, SeenTransactions& transactions, const Item& begin)
    : ledger_(ledger),
      transactions_(transactions),
      first_frame_sent_(uint_in(begin[1])),
      next_send_(first_frame_sent_) {
  window_.set(begin[2].number);
}

const SessionChecker::Link* SessionChecker::link(std::uint32_t handle) const {
  const auto found = by_client_handle_.find(handle);
  return found == by_client_handle_.end() ? nullptr : found->second;
}

SessionChecker::Link* SessionChecker::client_link(const Item& handle) {
  const auto found = by_client_handle_.find(handle.number);
  return handle.null() || found == by_client_handle_.end() ? nullptr : found->second;
}

SessionChecker::Link& SessionChecker::broker_link(const Item& handle) {
  const auto found = by_broker_handle_.find(mandatory_uint(handle));
  require(found != by_broker_handle_.end(), "a frame names a link that is not attached");
  return *found->second;
}

std::uint32_t SessionChecker::first_undecided() const {
  return static_cast<std::uint32_t>(std::ranges::find(deliveries_, false, &Delivery::decided) -
                                    deliveries_.begin());
}

// ---- What the client sends

void SessionChecker::from_client(const Item& frame, std::string_view payload) {
  if (frame.descriptor == code::kAttach) return on_client_attach(frame);
  if (frame.descriptor == code::kFlow) return on_client_flow(frame);
  if (frame.descriptor == code::kTransfer) return on_client_transfer(frame, payload);
  if (frame.descriptor == code::kDisposition) return on_client_disposition(frame);
  if (frame.descriptor == code::kEnd) {
    ended_by_client_ = true;
  } else if (Link* link = client_link(frame[0]); link != nullptr && frame.descriptor == code::kDetach) {
    link->detached_by_client = true;
    by_client_handle_.erase(frame[0].number);
  }
}

void SessionChecker::on_client_attach(const Item& frame) {
  enum { kName, kHandle, kReceives, kSendMode, kReceiveMode, kSource, kTarget, kFirstCount = 9, kMaxSize };
  enum { kAddress, kDynamic = 4, kDistributionMode = 6, kFilter, kDefaultOutcome };
  if (client_link(frame[kHandle]) != nullptr) return;
  const bool sends = !frame[kReceives].is_true();
  const Item& terminus = frame[sends ? kTarget : kSource];
  const bool dynamic = terminus[kDynamic].is_true();
  by_client_handle_[frame[kHandle].number] =
      &links_.emplace_back(Link{.name = std::string(frame[kName].text),
                                .address = dynamic ? "dynamic" : std::string(terminus[kAddress].text),
                                .client_sends = sends,
                                .coordinator = sends && terminus.descriptor == code::kCoordinator,
                                .browses = terminus[kDistributionMode].text == "copy",
                                .selects = !terminus[kFilter].null(),
                                .presettles = frame[kSendMode].number == 1,
                                .settles_second = frame[kReceiveMode].number == 1,
                                .default_outcome = terminus[kDefaultOutcome].descriptor,
                                .max_message_size = frame[kMaxSize].number,
                                .first_count = sends ? uint_in(frame[kFirstCount]) : 0});
}

void SessionChecker::on_client_flow(const Item& frame) {
  enum { kNextIncoming, kWindow, kHandle = 4, kCount, kCredit, kDrain = 8, kEcho };
  odd_window_ = frame[kNextIncoming].number > frames_received_;
  window_.set(frame[kNextIncoming].number + frame[kWindow].number);
  if (frame[kHandle].null()) owes_flow_ |= frame[kEcho].is_true();
  Link* link = client_link(frame[kHandle]);
  if (link == nullptr) return;

  link->owes_flow |= frame[kEcho].is_true();
  if (link->client_sends) {
    link->odd_counts |= !frame[kCount].null() &&
                        uint_in(frame[kCount]) != static_cast<std::uint32_t>(link->first_count + link->count);
    return;
  }
  link->drains = frame[kDrain].is_true();
  link->may_drain |= link->drains;
  link->owes_flow |= link->drains;
  if (frame[kCredit].null()) return;
  link->odd_counts |= frame[kCount].number > link->count || frame[kCredit].number > 1'000'000;
  link->credit.set(frame[kCount].number + frame[kCredit].number);
}

void SessionChecker::on_client_transfer(const Item& frame, std::string_view payload) {
  enum { kHandle, kId, kSettled = 4, kMore, kReceiveMode, kState, kResume, kAborted };
  ++frames_sent_;
  Link* link = client_link(frame[kHandle]);
  const bool begins = link == nullptr || link->sending == nullptr;
  SeenSend& send = begins ? sends_.emplace_back() : *link->sending;
  if (const auto transaction = transaction_in(frame[kState]);
      transaction && !send.transaction && (link == nullptr || !link->coordinator)) {
    send.transaction = transaction;
    transactions_.work[*transaction].sends.push_back(&send);
  }
  send.aborted = frame[kAborted].is_true();
  if (link == nullptr || !link->client_sends) return;

  if (begins) {
    send.id = uint_in(frame[kId]);
    send.resumed = frame[kResume].is_true();
    send.settles_second = link->settles_second;
    next_send_ = send.id + 1;
    ++link->count;
  }
  send.settled |= frame[kSettled].is_true();
  if (!frame[kReceiveMode].null())
    send.settles_second = link->settles_second && frame[kReceiveMode].number == 1;
  send.payload += payload;
  link->sending = frame[kMore].is_true() && !send.aborted ? &send : nullptr;
  if (link->sending == nullptr && !send.aborted) on_whole_send(*link, send);
}

void SessionChecker::on_whole_send(Link& link, SeenSend& send) {
  if (!send.settled) unanswered_.try_emplace(send.id, &link, &send);
  if (link.coordinator) return on_request(send);
  send.fate = &ledger_.on_sent(send.payload, link.address);
  if (!send.transaction && !send.resumed) ++send.fate->may_be_stored;
}

void SessionChecker::on_request(SeenSend& send) {
  Item request;
  try {
    // The descriptor of the value section comes first, and then the request's own.
    std::string_view bytes =
        std::string_view(send.payload).substr(std::min<std::size_t>(3, send.payload.size()));
    request = Item::decode(bytes);
  } catch (const Error&) {
    return;
  }
  send.request = request.descriptor;
  if (send.request != code::kDischarge) return;
  send.discharges = request[0].text;
  std::erase(transactions_.open, send.discharges);
  send.commits = !request[1].is_true();
  if (!send.commits) return;

  const SeenTransactions::Work& work = transactions_.work[send.discharges];
  for (const SeenSend* posted : work.sends) {
    if (posted->aborted) continue;
    send.committed_sends.push_back(posted);
    if (posted->fate != nullptr && !posted->resumed) send.committed_stores.push_back(posted->fate);
  }
  send.committed_accepts = work.accepts;
  for (Fate* fate : send.committed_stores) ++fate->may_be_stored;
  for (Fate* fate : send.committed_accepts) ++fate->may_be_consumed;
}

void SessionChecker::on_client_disposition(const Item& frame) {
  enum { kReceives, kFirst, kLast, kSettled, kState };
  if (!frame[kReceives].is_true()) return;
  const std::uint32_t first = uint_in(frame[kFirst]);
  const std::uint32_t span = frame[kLast].null() ? 0 : uint_in(frame[kLast]) - first;
  named_future_deliveries_ |= deliveries_received() - first <= span || first - deliveries_received() < 10'000;
  for (std::uint32_t id = 0; id < deliveries_.size(); ++id)
    if (id - first <= span) decide(deliveries_[id], frame[kState], frame[kSettled].is_true());
}

// Only the first disposition that has an outcome, or that settles, decides on a delivery.
void SessionChecker::decide(Delivery& delivery, const Item& state, bool settled) {
  if (settled) delivery.owed_settlement = false;
  const Item& stated = outcome_in(state);
  delivery.link->selects |= stated[1].is_true();
  if (delivery.decided || (!settled && !is_outcome(stated))) return;
  delivery.decided = true;
  delivery.held = !settled;

  const std::uint64_t outcome = is_outcome(stated) ? stated.descriptor : delivery.link->default_outcome;
  const auto transaction = transaction_in(state);
  const bool plain = !transaction && !delivery.acquired;
  delivery.owed_settlement = plain && !settled;
  delivery.accepted = !transaction && outcome == code::kAccepted;
  if (delivery.link->browses) return;
  if (outcome == code::kAccepted && transaction && !delivery.acquired) {
    transactions_.work[*transaction].accepts.push_back(delivery.fate);
  } else if (outcome == code::kAccepted ||
             (outcome == code::kRejected && delivery.link->address != Ledger::kAuditedQueue)) {
    ++delivery.fate->may_be_consumed;
  }
}

// ---- What the broker sends

void SessionChecker::from_broker(const Item& frame, std::string_view payload) {
  switch (frame.descriptor) {
    case code::kBegin:
      begun_ = true;
      return require(mandatory_uint(frame[1]) == 0 && mandatory_uint(frame[2]) > 0,
                     "a begin has the wrong numbers");
    case code::kAttach:
      return on_broker_attach(frame);
    case code::kFlow:
      return on_broker_flow(frame);
    case code::kTransfer:
      return on_broker_transfer(frame, payload);
    case code::kDisposition: {
      const std::uint32_t last = mandatory_uint(frame[frame[2].null() ? 1 : 2]);
      for (std::uint32_t id = mandatory_uint(frame[1]);; ++id) {
        frame[0].is_true() ? on_outcome(id, frame) : on_settlement(id, frame);
        if (id == last) return;
      }
    }
    case code::kDetach: {
      Link& link = broker_link(frame[0]);
      require(link.detached_by_client || frame[2].descriptor == code::kError,
              "a link was detached without a cause");
      link.detached_by_broker = true;
      by_broker_handle_.erase(frame[0].number);
      return;
    }
    case code::kEnd:
      ended_by_broker_ = true;
      return require(ended_by_client_ || frame[0].descriptor == code::kError,
                     "a session was ended without a cause");
    default:
      throw Error("a frame has the descriptor {:#x}", frame.descriptor);
  }
}

void SessionChecker::on_broker_attach(const Item& frame) {
  enum { kName, kHandle, kReceives, kSendMode, kReceiveMode, kFirstCount = 9 };
  require(attaches_answered_ < links_.size(), "an attach answers nothing");
  Link& link = links_[attaches_answered_++];
  require(frame[kName].text == link.name && frame[kReceives].is_true() == link.client_sends,
          "an attach answers another link than the next");
  require((frame[kSendMode].number == 1) == link.presettles &&
              (frame[kReceiveMode].number == 1) == link.settles_second,
          "an attach changes a settle mode");
  require(link.client_sends || mandatory_uint(frame[kFirstCount]) == 0,
          "an attach has the wrong delivery count");
  require(by_broker_handle_.try_emplace(mandatory_uint(frame[kHandle]), &link).second,
          "an attach takes a handle that is in use");
  link.attached = true;
}

void SessionChecker::on_broker_flow(const Item& frame) {
  enum { kNextIncoming, kNextOutgoing = 2, kHandle = 4, kCount, kCredit };
  require(mandatory_uint(frame[kNextIncoming]) - first_frame_sent_ <= frames_sent_ &&
              mandatory_uint(frame[kNextOutgoing]) == frames_received_,
          "a flow miscounts the transfer frames");
  owes_flow_ = false;
  if (frame[kHandle].null()) return;

  Link& link = broker_link(frame[kHandle]);
  link.owes_flow = false;
  const std::uint64_t count = mandatory_uint(frame[kCount]) - link.first_count;
  const std::uint64_t limit = count + mandatory_uint(frame[kCredit]);
  if (link.client_sends) {
    require(link.odd_counts || count <= link.count, "a flow miscounts the client's deliveries");
    return link.credit.set(limit);
  }
  require(!link.receiving, "a flow overtakes the end of a delivery");
  require(link.odd_counts || ((count == link.count || (count > link.count && link.may_drain)) &&
                              limit <= std::max(link.credit.most, link.count)),
          "a flow miscounts the broker's deliveries");
  link.count = count;
}

void SessionChecker::on_broker_transfer(const Item& frame, std::string_view payload) {
  enum { kHandle, kId, kMore = 5, kAborted = 9 };
  require(++frames_received_ <= window_.most, "a transfer exceeds the session's window");
  Link& link = broker_link(frame[kHandle]);
  require(!link.client_sends, "a transfer came on a link on which the client sends");
  if (!link.receiving) begin_delivery(link, frame, payload);
  require(frame[kId].null() || frame[kId].number == link.receiving, "a delivery began inside another");
  link.received += payload;
  require(link.max_message_size == 0 || link.received.size() <= link.max_message_size,
          "a message is larger than its link takes");
  if (frame[kMore].is_true() && !frame[kAborted].is_true()) return;

  const Delivery& delivery = deliveries_.at(*std::exchange(link.receiving, std::nullopt));
  const std::string whole = std::exchange(link.received, {});
  if (frame[kAborted].is_true())
    return require(delivery.decided || delivery.acquired, "a delivery was aborted without a cause");
  ledger_.check_intact(*delivery.fate, whole);
  if (link.presettles && !link.browses && !delivery.acquired) delivery.fate->consumed = true;
}

void SessionChecker::begin_delivery(Link& link, const Item& frame, std::string_view payload) {
  enum { kId = 1, kTag, kFormat, kSettled, kState = 7 };
  require(mandatory_uint(frame[kId]) == deliveries_.size(), "a delivery has the wrong ID");
  require(!frame[kTag].text.empty() && mandatory_uint(frame[kFormat]) == 0,
          "a delivery lacks its tag or format");
  require(frame[kSettled].is_true() == link.presettles, "a delivery ignores its link's settle mode");
  require(++link.count <= link.credit.most || link.odd_counts, "a delivery exceeds its link's credit");

  link.receiving = deliveries_received();
  Fate& fate = ledger_.on_delivered(payload, link.browses);
  const bool out_of_our_hands = link.presettles || named_future_deliveries_;
  if (out_of_our_hands && !link.browses) ++fate.may_be_consumed;
  deliveries_.push_back({.link = &link,
                         .fate = &fate,
                         .acquired = transaction_in(frame[kState]).has_value(),
                         .unsure = named_future_deliveries_,
                         .decided = out_of_our_hands,
                         .held = !link.presettles});
}

void SessionChecker::on_outcome(std::uint32_t id, const Item& frame) {
  enum { kSettled = 3, kState };
  const auto waiting = unanswered_.extract(id);
  require(!waiting.empty(), "an outcome answers no send, or answers one again");
  const auto [link, send] = waiting.mapped();
  require(frame[kSettled].is_true() != send->settles_second, "an outcome ignores the settle mode");

  const Item& outcome = outcome_in(frame[kState]);
  send->refused = outcome.descriptor == code::kRejected;
  require(!send->refused || outcome[0].descriptor == code::kError, "a rejection has no error");
  if (link->coordinator) return on_request_outcome(*send, outcome);
  if (send->refused) {
    if (!send->transaction && !send->resumed) --send->fate->may_be_stored;
    return;
  }
  require(outcome.descriptor == code::kAccepted && transaction_in(frame[kState]) == send->transaction,
          "a send has the wrong kind of outcome");
  send->fate->stored |= !send->transaction;
}

void SessionChecker::on_request_outcome(const SeenSend& send, const Item& outcome) {
  if (send.refused) {
    for (Fate* fate : send.committed_stores) --fate->may_be_stored;
    for (Fate* fate : send.committed_accepts) --fate->may_be_consumed;
  } else if (send.request == code::kDeclare) {
    const std::string id(outcome[0].text);
    require(outcome.descriptor == code::kDeclared && std::ranges::count(transactions_.declared, id) == 0,
            "a declare got no new transaction");
    transactions_.declared.push_back(id);
    transactions_.open.push_back(id);
  } else if (send.request == code::kDischarge) {
    require(outcome.descriptor == code::kAccepted &&
                !std::exchange(transactions_.work[send.discharges].discharged, true),
            "a discharge has the wrong outcome");
    require(send.committed_stores.size() == send.committed_sends.size() &&
                std::ranges::none_of(send.committed_sends, &SeenSend::refused),
            "a commit succeeded without one of its messages");
    for (Fate* fate : send.committed_stores) fate->stored = true;
    for (Fate* fate : send.committed_accepts) fate->consumed = true;
  } else {
    // The broker has made sense of a request that was pieced together from several.
    ledger_.lose_track();
  }
}

void SessionChecker::on_settlement(std::uint32_t id, const Item& frame) {
  enum { kSettled = 3, kState };
  require(id < deliveries_.size() && frame[kSettled].is_true(), "a settlement names no delivery");
  Delivery& delivery = deliveries_[id];
  require(!std::exchange(delivery.settled_by_broker, true), "a delivery was settled twice");
  require(delivery.decided || delivery.acquired, "a delivery was settled before the client had decided");
  delivery.held = delivery.owed_settlement = false;
  if (frame[kState].descriptor != code::kAccepted || delivery.unsure) return;
  require(delivery.accepted, "a settlement confirms an acceptance that the client did not send");
  if (!delivery.link->browses) delivery.fate->consumed = true;
}

// ---- At rest

void SessionChecker::check_at_rest() {
  require(begun_, "a begin got no answer");
  require(ended_by_broker_ || !ended_by_client_, "an end got no answer");
  if (ended_by_broker_) return;
  require(!owes_flow_, "a session's echo got no answer");
  for (Link& link : links_) check_at_rest(link);
  for (const auto& [id, waiting] : unanswered_)
    require(!waiting.first->lives() || waiting.second->resumed, "a send got no outcome");
  for (const Delivery& delivery : deliveries_) {
    if (!delivery.link->lives()) continue;
    require(!delivery.owed_settlement, "a consumer's outcome was not settled");
    if (delivery.accepted && !delivery.acquired && !delivery.link->browses) delivery.fate->consumed = true;
  }
  window_.most = window_.latest;
}

bool SessionChecker::has_ready_consumer() const {
  if (ended_by_broker_ || odd_window_ || frames_received_ >= window_.latest || named_future_deliveries_)
    return false;
  return std::ranges::any_of(links_, [](const Link& link) {
    return link.lives() && !link.client_sends && link.address == Ledger::kAuditedQueue && !link.browses &&
           !link.selects && !link.odd_counts && link.count < link.credit.latest;
  });
}

std::uint64_t SessionChecker::unsettled() const {
  if (ended_by_broker_) return 0;
  // A settled delivery counts while it is only partly sent.
  return std::ranges::count_if(
             deliveries_, [](const Delivery& each) { return each.held && !each.link->detached_by_client; }) +
         std::ranges::count_if(links_, [](const Link& link) { return link.presettles && link.receiving; });
}

void SessionChecker::check_at_rest(Link& link) const {
  require(link.attached, "an attach got no answer");
  require(link.detached_by_broker || !link.detached_by_client, "a detach got no answer");
  if (!link.lives()) return;
  if (link.client_sends) {
    require(!link.owes_flow, "a link's echo got no answer");
    require(link.odd_counts || link.sending != nullptr || link.count < link.credit.latest,
            "a producer was left without credit");
  } else if (!odd_window_ && frames_received_ < window_.latest) {
    require(!link.receiving, "a delivery was left unfinished");
    require(!link.owes_flow && (link.odd_counts || !link.drains || link.count >= link.credit.latest),
            "a drain or an echo got no answer");
  }
  link.credit.most = link.credit.latest;
  link.may_drain = link.drains;
}

}  // namespace baton::fuzz
