#include "client/links.h"

#include <proton/engine.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "base/assert.h"
#include "base/ids.h"
#include "client/proton.h"

namespace baton::client {
namespace {

// Descriptors that Proton has no name for.
constexpr std::uint64_t kDeclare = 0x31;
constexpr std::uint64_t kDischarge = 0x32;
constexpr std::uint64_t kDeclared = 0x33;
constexpr std::uint64_t kTransactionalState = 0x34;
constexpr std::uint64_t kSelectorFilter = 0x0000468C00000004;

// The caller's tag travels in the delivery tag, behind a count that makes it unique.
using DeliveryTag = std::array<std::uint64_t, 2>;

std::uint64_t tag_of(pn_delivery_t* delivery) {
  DeliveryTag tag{};
  std::memcpy(tag.data(), pn_delivery_tag(delivery).start, sizeof tag);
  return tag[1];
}

void set_node(pn_terminus_t* terminus, const std::string& address, bool topic) {
  if (address.empty()) return;
  pn_terminus_set_address(terminus, address.c_str());
  if (topic) pn_data_put_symbol(pn_terminus_capabilities(terminus), bytes_of("topic"));
}

// Moves to the first field of a list or of a described value.
bool enter_first(pn_data_t* data) { return pn_data_enter(data) && pn_data_next(data); }

// The error of a `rejected` outcome, with `data` at that outcome's descriptor.
std::string rejection_in(pn_data_t* data) {
  const bool has_error = pn_data_next(data) && enter_first(data) && pn_data_is_described(data) &&
                         enter_first(data) && pn_data_next(data) && enter_first(data);
  if (!has_error) return "the broker did not accept it";
  const auto name = text_of(pn_data_get_symbol(data));
  return pn_data_next(data) ? fmt::format("{}: {}", name, text_of(pn_data_get_string(data))) : name;
}

// Nothing while the state is not final.
std::optional<Result> result_of(pn_disposition_t* state, std::string& declared) {
  const auto type = pn_disposition_type(state);
  if (type == PN_ACCEPTED) return Result{};
  if (type == PN_REJECTED)
    return Result{Outcome::kRejected, cause_of(pn_disposition_condition(state), "the broker rejected it")};
  if (type == PN_RELEASED || type == PN_MODIFIED)
    return Result{Outcome::kRejected, "the broker gave it back"};

  auto* data = pn_disposition_data(state);
  pn_data_rewind(data);
  if (!pn_data_next(data) || !enter_first(data)) return std::nullopt;
  if (type == kDeclared) {
    declared = text_of(pn_data_get_binary(data));
    return Result{};
  }
  if (type != kTransactionalState || !pn_data_next(data) || !pn_data_is_described(data) || !enter_first(data))
    return std::nullopt;
  return pn_data_get_ulong(data) == PN_ACCEPTED ? Result{} : Result{Outcome::kRejected, rejection_in(data)};
}

std::uint64_t state_for(Disposition disposition) {
  if (disposition == Disposition::kAccept) return PN_ACCEPTED;
  if (disposition == Disposition::kReject) return PN_REJECTED;
  return disposition == Disposition::kRelease ? PN_RELEASED : PN_MODIFIED;
}

void enlist(pn_delivery_t* delivery, const Transaction& transaction, std::optional<Disposition> disposition) {
  auto* data = pn_disposition_data(pn_delivery_local(delivery));
  put_compound(data, pn_data_put_list, [&] {
    pn_data_put_binary(data, bytes_of(transaction.id));
    if (!disposition) return;
    put_described_list(data, state_for(*disposition), [&] {
      if (state_for(*disposition) != PN_MODIFIED) return;
      pn_data_put_bool(data, true);
      pn_data_put_bool(data, disposition == Disposition::kUndeliverable);
    });
  });
  pn_delivery_update(delivery, kTransactionalState);
}

}  // namespace

void Link::attach() {
  if (link_ != nullptr || !carrier_.wire) return;
  link_ = make(carrier_.wire->session());
  pn_link_set_context(link_, this);
  pn_link_open(link_);
  carrier_.wire->flush_soon();
}

void Link::dispatch(pn_event_t* event) {
  auto* link = pn_event_link(event);
  auto* self = static_cast<Link*>(pn_link_get_context(link));
  if (self == nullptr) return;
  if (pn_event_type(event) == PN_DELIVERY) return self->on_delivery(pn_event_delivery(event));
  if (pn_event_type(event) != PN_LINK_REMOTE_OPEN) {
    pn_link_close(link);
    return self->lose(cause_of(pn_link_remote_condition(link), "the broker closed the link"), true);
  }
  // The broker refuses a link with an attach that lacks its own terminus. For a sender that need not be
  // checked, since a refused one gets no credit.
  self->attached_ =
      pn_link_is_sender(link) || pn_terminus_get_type(pn_link_remote_source(link)) != PN_UNSPECIFIED;
  if (self->attached_) self->on_attached();
}

void Link::lose(const std::string& cause, bool refused) {
  attached_ = false;
  if (link_ != nullptr) pn_link_set_context(link_, nullptr);
  on_lost(std::exchange(link_, nullptr), cause, refused);
}

pn_link_t* SenderLink::make(pn_session_t* session) {
  auto* link = pn_sender(session, Uuid::random().text().c_str());
  pn_link_set_snd_settle_mode(link, PN_SND_UNSETTLED);
  set_node(pn_link_target(link), options_.address, options_.topic);
  return link;
}

bool SenderLink::ready() const {
  return usable() && pn_link_credit(link_) > 0 && unsettled_ + too_late_.size() < options_.window;
}

void SenderLink::send(std::string_view encoded, std::uint64_t tag, const Transaction* transaction) {
  BATON_ASSERT(ready());
  carrier_.wire->flush_soon();
  if (transaction != nullptr && transaction->generation != carrier_.generation)
    return too_late_.push_back(tag);
  const DeliveryTag delivery_tag{sent_++, tag};
  auto* delivery =
      pn_delivery(link_, pn_dtag(reinterpret_cast<const char*>(&delivery_tag), sizeof delivery_tag));
  if (transaction != nullptr) enlist(delivery, *transaction, std::nullopt);
  pn_link_send(link_, encoded.data(), encoded.size());
  pn_link_advance(link_);
  ++unsettled_;
}

void SenderLink::on_delivery(pn_delivery_t* delivery) {
  // Proton may raise several events for one delivery.
  if (pn_delivery_get_context(delivery) != nullptr) return;
  std::string declared;
  auto result = result_of(pn_delivery_remote(delivery), declared);
  if (!result && !pn_delivery_settled(delivery)) return;
  if (!result) result = Result{Outcome::kInDoubt, "the broker settled it without an outcome"};
  const auto tag = tag_of(delivery);
  pn_delivery_set_context(delivery, this);
  pn_delivery_settle(delivery);
  --unsettled_;
  conclude(tag, *result, declared);
}

void SenderLink::on_quiet() {
  do {
    for (const auto tag : std::exchange(too_late_, {}))
      conclude(tag, {Outcome::kRejected, "its transaction ended with the connection"}, "");
    if (ready()) carrier_.call(options_.on_ready);
  } while (!too_late_.empty());
}

void SenderLink::conclude(std::uint64_t tag, const Result& result, const std::string& /*declared*/) {
  carrier_.call(options_.on_outcome, tag, result);
}

void SenderLink::on_lost(pn_link_t* lost, const std::string& cause, bool refused) {
  if (lost == nullptr) return;
  auto tags = std::exchange(too_late_, {});
  for (auto* delivery = pn_unsettled_head(lost); delivery != nullptr; delivery = pn_unsettled_next(delivery))
    tags.push_back(tag_of(delivery));
  unsettled_ = 0;
  for (const auto tag : tags) conclude(tag, {Outcome::kInDoubt, cause}, "");
  if (refused) carrier_.call(options_.on_refused, cause);
}

pn_link_t* Coordinator::make(pn_session_t* session) {
  auto* link = SenderLink::make(session);
  pn_terminus_set_type(pn_link_target(link), PN_COORDINATOR);
  pn_data_put_symbol(pn_terminus_capabilities(pn_link_target(link)), bytes_of("amqp:local-transactions"));
  return link;
}

void Coordinator::declare(Done done) {
  request(kDeclare, [](pn_data_t* data) { pn_data_put_null(data); }, std::move(done));
}

void Coordinator::discharge(const Transaction& transaction, bool commit, Done done) {
  const auto fill = [&](pn_data_t* data) {
    pn_data_put_binary(data, bytes_of(transaction.id));
    pn_data_put_bool(data, !commit);
  };
  request(kDischarge, fill, std::move(done));
}

void Coordinator::request(std::uint64_t descriptor, const std::function<void(pn_data_t*)>& fill, Done done) {
  constexpr std::uint64_t kValueSection = 0x77;
  const std::unique_ptr<pn_data_t, void (*)(pn_data_t*)> owner(pn_data(8), pn_data_free);
  auto* data = owner.get();
  put_compound(data, pn_data_put_described, [&] {
    pn_data_put_ulong(data, kValueSection);
    put_described_list(data, descriptor, [&] { fill(data); });
  });
  std::string encoded(pn_data_encoded_size(data) + 16, '\0');
  encoded.resize(pn_data_encode(data, encoded.data(), encoded.size()));

  unsent_.emplace_back(++requests_, std::move(encoded));
  unanswered_[requests_] = std::move(done);
  attach();
  carrier_.wire->flush_soon();
}

void Coordinator::on_quiet() {
  for (; !unsent_.empty() && ready(); unsent_.pop_front())
    send(unsent_.front().second, unsent_.front().first, nullptr);
}

void Coordinator::conclude(std::uint64_t tag, const Result& result, const std::string& declared) {
  const auto request = unanswered_.extract(tag);
  carrier_.call(request.mapped(), result, Transaction{declared, carrier_.generation});
}

void Coordinator::on_lost(pn_link_t* lost, const std::string& cause, bool refused) {
  const auto unsent = std::exchange(unsent_, {});
  SenderLink::on_lost(lost, cause, refused);
  for (const auto& request : unsent) conclude(request.first, {Outcome::kRejected, cause}, "");
}

pn_link_t* ReceiverLink::make(pn_session_t* session) {
  const bool durable = !options_.subscription.empty();
  auto* link = pn_receiver(session, (durable ? options_.subscription : Uuid::random().text()).c_str());
  auto* source = pn_link_source(link);
  set_node(source, options_.address, options_.topic || durable);
  if (durable) {
    pn_terminus_set_durability(source, PN_DELIVERIES);
    pn_terminus_set_expiry_policy(source, PN_EXPIRE_NEVER);
  }
  pn_terminus_set_dynamic(source, options_.dynamic);
  if (options_.browse) pn_terminus_set_distribution_mode(source, PN_DIST_MODE_COPY);
  if (!options_.selector.empty()) {
    auto* filter = pn_terminus_filter(source);
    put_compound(filter, pn_data_put_map, [&] {
      pn_data_put_symbol(filter, bytes_of("jms-selector"));
      put_compound(filter, pn_data_put_described, [&] {
        pn_data_put_ulong(filter, kSelectorFilter);
        pn_data_put_string(filter, bytes_of(options_.selector));
      });
    });
  }
  return link;
}

std::string ReceiverLink::address() const {
  return usable() ? text_of(pn_terminus_get_address(pn_link_remote_source(link_))) : "";
}

void ReceiverLink::add_credit(std::size_t messages) {
  if (!usable()) return;
  pn_link_flow(link_, static_cast<int>(messages));
  carrier_.wire->flush_soon();
}

void ReceiverLink::drain() {
  if (!usable()) return;
  draining_ = true;
  pn_link_set_drain(link_, true);
  carrier_.wire->flush_soon();
}

void ReceiverLink::on_delivery(pn_delivery_t* delivery) {
  if (!pn_delivery_readable(delivery)) return;
  if (pn_delivery_aborted(delivery)) {
    arriving_.clear();
    return pn_delivery_settle(delivery);
  }
  const auto had = arriving_.size();
  const auto more = pn_delivery_pending(delivery);
  arriving_.resize(had + more);
  pn_link_recv(link_, arriving_.data() + had, more);
  if (pn_delivery_partial(delivery)) return;

  pn_link_advance(link_);
  const DeliveryId id{++received_};
  unsettled_.emplace(id, delivery);
  carrier_.call(options_.on_message, id, arriving_);
  arriving_.clear();
}

bool ReceiverLink::settle(DeliveryId id, Disposition disposition, const Transaction* transaction) {
  const auto entry = unsettled_.extract(id);
  if (entry.empty() || !usable()) return false;
  auto* delivery = entry.mapped();
  const bool too_late = transaction != nullptr && transaction->generation != carrier_.generation;
  if (too_late) {
    pn_delivery_update(delivery, PN_RELEASED);
  } else if (transaction != nullptr) {
    enlist(delivery, *transaction, disposition);
  } else {
    pn_disposition_set_failed(pn_delivery_local(delivery), state_for(disposition) == PN_MODIFIED);
    pn_disposition_set_undeliverable(pn_delivery_local(delivery), disposition == Disposition::kUndeliverable);
    pn_delivery_update(delivery, state_for(disposition));
  }
  pn_delivery_settle(delivery);
  carrier_.wire->flush_soon();
  return !too_late;
}

void ReceiverLink::on_quiet() {
  if (!usable()) return;
  const auto credit = static_cast<std::size_t>(std::max(pn_link_credit(link_), 0));
  if (draining_) {
    if (credit > 0) return;
    draining_ = false;
    pn_link_set_drain(link_, false);
    carrier_.call(options_.on_drained);
    if (!usable() || draining_) return;
  }
  // Credit is topped up only when half is used, which avoids a flow frame for each message.
  const auto held = credit + unsettled_.size();
  if (held < options_.prefetch && credit <= options_.prefetch / 2) add_credit(options_.prefetch - held);
}

void ReceiverLink::on_lost(pn_link_t* /*lost*/, const std::string& cause, bool refused) {
  unsettled_.clear();
  arriving_.clear();
  draining_ = false;
  if (refused) carrier_.call(options_.on_refused, cause);
}

}  // namespace baton::client
