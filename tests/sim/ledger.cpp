#include "tests/sim/ledger.h"

#include <algorithm>
#include <utility>

namespace baton::sim {
namespace {

// With a slow processor, some time passes between the broker's look at the clock and the delivery.
constexpr Duration kExpirySlack = 50ms;

}  // namespace

void Ledger::Totals::add(const Totals& more) {
  stored += more.stored;
  deliveries += more.deliveries;
  duplicates += more.duplicates;
  transactions += more.transactions;
  scheduled += more.scheduled;
  dead_letters += more.dead_letters;
  expired += more.expired;
  from_other_site += more.from_other_site;
  stale_deliveries += more.stale_deliveries;
  upgrades += more.upgrades;
  epochs += more.epochs;
}

std::size_t Ledger::add_route(Route route) {
  routes_.push_back(std::move(route));
  return routes_.size() - 1;
}

Ledger::Stay& Ledger::stay_of(const CopyId& id) {
  Copy& copy = messages_.at(id.message).copies.at(id.route);
  return id.dead ? copy.dead : copy.own;
}

std::string Ledger::describe(const CopyId& id) const {
  const Route& route = routes_.at(id.route);
  return fmt::format("{}message {} of '{}' at site {}", id.dead ? "dead " : "", id.message, route.queue,
                     route.site);
}

void Ledger::on_committed(Server server, LogIndex index, const Entry& entry) {
  std::vector<TransactionId> transactions;
  entry.changes.for_each([&](const Change& change) {
    const auto id = change.operation == Operation::kInsert ? message_id_in(change.value) : std::nullopt;
    if (!id) return;
    Account& account = messages_.at(*id);
    if (account.committed_at.at(server.site)) return;
    account.committed_at.at(server.site) = index;
    if (!account.committed_at.at(account.site))
      violate("message {} crossed a gateway before it was committed", *id);
    if (server.site != account.site) return;
    ++totals_.stored;
    if (account.refused) violate("message {} is stored, but was refused or rolled back", *id);
    if (account.transaction) transactions.push_back(*account.transaction);
  });
  for (const TransactionId id : transactions) commit_transaction(server, index, transactions_[id]);
}

void Ledger::commit_transaction(Server server, LogIndex index, Transaction& transaction) {
  if (std::exchange(transaction.committed, true)) return;
  ++totals_.transactions;
  for (const MessageId id : transaction.sends) {
    if (messages_[id].routed && messages_[id].committed_at.at(server.site) != index)
      violate("a transaction was committed without its message {}", id);
  }
  for (const CopyId& id : transaction.consumed) consume(server, id);
}

MessageId Ledger::add_message(std::size_t site, const std::string& address, std::uint64_t producer,
                              const Fields& fields) {
  const MessageId id = messages_.size();
  Account& account =
      messages_.emplace_back(Account{site, address, producer, fields, encode_payload(id, fields)});
  const auto& gateway = gateways.at(site);
  const bool copied = gateway && address.starts_with(gateway->prefix);
  for (std::size_t index = 0; index < routes_.size(); ++index) {
    const Route& route = routes_[index];
    if (route.address != address || (route.only_even && id % 2 != 0) || (route.site != site && !copied))
      continue;
    const bool required = route.exists && (route.site == site || gateway->exists);
    account.copies[index].required = required;
    account.routed = account.routed || required;
  }
  return id;
}

void Ledger::on_sent(MessageId id, ConnectionId connection) {
  Account& account = messages_.at(id);
  if (account.sends++ == 0) account.first_connection = connection;
  account.refused = false;  // That was the answer to an earlier attempt.
  if (account.committed_at.at(account.site)) ++totals_.duplicates;
}

void Ledger::on_accepted(MessageId id) {
  world_.note(id);
  const Account& account = messages_.at(id);
  const auto& index = account.committed_at.at(account.site);
  if (account.routed && (!index || *index > confirmed_.at(account.site)))
    violate("message {} was acknowledged before it was {}", id, index ? "on a backup" : "committed");
}

void Ledger::on_not_stored(MessageId id) {
  Account& account = messages_.at(id);
  if (account.sends > 1) return;  // An earlier attempt may have stored it.
  account.refused = true;
  if (account.committed_at.at(account.site)) violate("message {} was refused, but is stored", id);
}

void Ledger::add_transaction(std::vector<MessageId> sends, std::vector<CopyId> consumed) {
  for (const MessageId id : sends) messages_.at(id).transaction = transactions_.size();
  transactions_.push_back({std::move(sends), std::move(consumed)});
}

Ledger::ConnectionId Ledger::on_connected() {
  connections_.insert(++last_connection_);
  return last_connection_;
}

std::optional<MessageId> Ledger::on_seen(Server server, const Message& message) {
  const auto id = message_id_in(message.payload.view());
  if (!id || *id >= messages_.size() || message.payload.view() != messages_[*id].payload) {
    world_.violate("a message to '{}' was damaged, or never sent", message.address);
    return std::nullopt;
  }
  world_.note(*id);
  if (!messages_[*id].committed_at.at(server.site))
    violate("message {} was delivered before it was committed", *id);
  return id;
}

std::optional<Ledger::CopyId> Ledger::on_delivered(Server server, ConnectionId connection,
                                                   std::optional<std::size_t> route,
                                                   const queues::Delivery& delivery) {
  const Message& message = *delivery.message;
  const auto message_id = on_seen(server, message);
  if (!message_id) return std::nullopt;
  Account& account = messages_[*message_id];
  const bool dead_twice = !route && message.origin && message.origin->queue == expiry_queue_;
  const auto came_from = [&](const auto& each) {
    if (route) return each.first == *route && !message.origin;
    const Route& origin = routes_[each.first];
    return message.origin && origin.site == server.site && origin.queue == message.origin->queue;
  };
  const auto copy =
      dead_twice ? failed_in_expiry_queue(server, account) : std::ranges::find_if(account.copies, came_from);
  if (copy == account.copies.end()) {
    violate("message {} to '{}' came from a queue that was not to get it{}", *message_id, account.address,
            message.origin ? fmt::format(", '{}'", message.origin->queue) : "");
    return std::nullopt;
  }

  const CopyId id{*message_id, copy->first, !route};
  Stay& stay = stay_of(id);
  if (stay.removed_under && server.sequence >= *stay.removed_under)
    violate("{} was delivered after its removal was confirmed", describe(id));
  if (stay.removed_under) ++totals_.stale_deliveries;
  if (stay.accepted_under == server.sequence)
    violate("{} was delivered by the member that took its acknowledgement", describe(id));
  if (stay.holder && connections_.contains(*stay.holder) && stay.last_delivered_under == server.sequence)
    violate("{} was delivered while a consumer held it", describe(id));
  if (id.dead) {
    if (dead_twice && message.origin->cause != DeadCause::kMaxDeliveries)
      violate("{} left the expiry queue with the cause '{}'", describe(id), name_of(message.origin->cause));
    check_dead_delivery(server, id, dead_twice ? DeadCause::kExpired : message.origin->cause);
  } else {
    check_own_delivery(server, connection, id, delivery.failed_deliveries);
  }

  copy->second.required = true;
  ++totals_.deliveries;
  ++stay.deliveries;
  if (server.sequence < stay.last_delivered_under) return id;
  stay.last_delivered_under = server.sequence;
  stay.holder = connection;
  // The acknowledgement was lost in a failover.
  if (stay.accepted_under < server.sequence) stay.accepted_under.reset();
  return id;
}

// A message that fails too often in the expiry queue is dead-lettered, and then no longer names its first
// queue. Of the copies that it can be, the one that is least known to be elsewhere is taken.
Ledger::Copies::iterator Ledger::failed_in_expiry_queue(Server server, Account& account) const {
  const auto unlikeliness = [&](const Copies::value_type& each) {
    const Stay& stay = each.second.dead;
    return std::tuple(routes_[each.first].site != server.site || stay.deliveries < max_deliveries,
                      stay.removed_under.has_value(), stay.accepted_under.has_value(),
                      stay.holder && connections_.contains(*stay.holder));
  };
  const auto copy = std::ranges::min_element(account.copies, {}, unlikeliness);
  return copy == account.copies.end() || std::get<0>(unlikeliness(*copy)) ? account.copies.end() : copy;
}

void Ledger::check_own_delivery(Server server, ConnectionId connection, const CopyId& id,
                                std::uint32_t failures) {
  const Account& account = messages_[id.message];
  const Fields& fields = account.fields;
  const Stay& stay = stay_of(id);
  const WallTime now = world_.wall_time();
  if (fields.due_at && now < *fields.due_at) violate("{} was delivered before it was due", describe(id));
  if (fields.expires_at && now > *fields.expires_at + kExpirySlack)
    violate("{} was delivered after it had expired", describe(id));
  const std::uint32_t least = server.sequence >= stay.failures_stored_under ? stay.stored_failures : 0;
  if (failures < least || failures > stay.deliveries || failures >= max_deliveries) {
    violate("{} shows {} failures after {} deliveries, of which {} are known to have failed", describe(id),
            failures, stay.deliveries, least);
  }

  if (!fields.group.empty()) {
    GroupOwner& owner = group_owners_[{id.route, fields.group}];
    if (owner.sequence == server.sequence && owner.connection != connection &&
        connections_.contains(owner.connection))
      violate("{} did not go to the consumer of its group", describe(id));
    if (server.sequence >= owner.sequence) owner = {connection, server.sequence};
  }
  if (stay.deliveries > 0) return;
  if (fields.due_at) ++totals_.scheduled;
  if (server.site != account.site) ++totals_.from_other_site;
  check_order(id);
}

void Ledger::check_order(const CopyId& id) {
  const Account& account = messages_[id.message];
  const Route& route = routes_[id.route];
  const bool by_connection = route.site != account.site && gateways.at(account.site)->orders_by_producer;
  // Of a message that was sent twice, we do not know which connection stored it.
  if (!route.ordered || account.fields.due_at || (by_connection && account.sends > 1)) return;
  MessageId& last = last_delivered_[{id.route, account.producer, account.fields.priority,
                                     account.fields.group, by_connection ? account.first_connection : 0}];
  if (last > id.message) violate("{} was first delivered after the later message {}", describe(id), last);
  last = id.message;
}

void Ledger::check_dead_delivery(Server server, const CopyId& id, DeadCause cause) {
  Account& account = messages_[id.message];
  Copy& copy = account.copies.at(id.route);
  const bool expired = account.fields.expires_at && *account.fields.expires_at <= world_.wall_time();
  const bool deserved = (cause == DeadCause::kExpired && expired) ||
                        (cause == DeadCause::kRejected && copy.rejected) ||
                        (cause == DeadCause::kMaxDeliveries && copy.own.deliveries >= max_deliveries);
  if (!deserved) violate("{} has the cause '{}' for no reason", describe(id), name_of(cause));
  if (copy.own.consumed) violate("{} had been consumed", describe(id));
  if (copy.dead.deliveries == 0) ++(cause == DeadCause::kExpired ? totals_.expired : totals_.dead_letters);
  copy.own.removed_under = std::min(copy.own.removed_under.value_or(server.sequence), server.sequence);
}

void Ledger::on_settled(Server server, const CopyId& id, std::optional<queues::Outcome> outcome) {
  Stay& stay = stay_of(id);
  if (outcome == queues::Outcome::kRejected) messages_[id.message].copies.at(id.route).rejected = true;
  if (server.sequence < stay.last_delivered_under) return;  // A deposed member can store nothing.
  stay.holder.reset();
  if (outcome == queues::Outcome::kAccepted) stay.accepted_under = server.sequence;
}

void Ledger::on_settlement_stored(Server server, const CopyId& id, queues::Outcome outcome,
                                  std::uint32_t earlier_failures) {
  Stay& stay = stay_of(id);
  if (outcome == queues::Outcome::kAccepted) consume(server, id);
  if (outcome == queues::Outcome::kRejected) stay.removed_under = server.sequence;
  if (outcome != queues::Outcome::kFailed) return;
  stay.stored_failures = earlier_failures + 1;
  stay.failures_stored_under = server.sequence;
}

void Ledger::consume(Server server, const CopyId& id) {
  Stay& stay = stay_of(id);
  if (stay.removed_under) violate("{} was consumed after it had left its queue", describe(id));
  stay.consumed = true;
  stay.removed_under = server.sequence;
}

std::optional<std::string> Ledger::outstanding() const {
  const auto accepted = [](const Stay& stay) { return stay.consumed || stay.accepted_under; };
  for (MessageId id = 0; id < messages_.size(); ++id) {
    const Account& account = messages_[id];
    if (!account.committed_at.at(account.site)) continue;
    for (const auto& [route, copy] : account.copies) {
      const bool dead = copy.own.removed_under && !copy.own.consumed;
      if (copy.required && !accepted(copy.dead) && (dead || !accepted(copy.own)))
        return describe({id, route, dead});
    }
  }
  return std::nullopt;
}

}  // namespace baton::sim
