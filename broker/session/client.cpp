#include "broker/session/client.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "broker/message/address.h"
#include "broker/queues/consuming.h"

namespace baton::session {
namespace {

// Estimates of what the broker keeps for each, in all its parts.
constexpr std::uint64_t kConnectionBytes = 6 * kKiB;
constexpr std::uint64_t kTlsBytes = 40 * kKiB;
constexpr std::uint64_t kPendingBytes = 256;

// The name that a client gave a temporary address, unless that is a secret. It then needs the same rights as
// a queue of that name.
std::optional<std::string_view> guessable_name(std::string_view address) {
  if (!address.starts_with(kNamedTemporaryPrefix)) return std::nullopt;
  address.remove_prefix(kNamedTemporaryPrefix.size());
  return is_unguessable(address) ? std::nullopt : std::optional(address);
}

}  // namespace

Client::Client(Clients& clients, Access& access, Transport& transport, const Connecting& connecting)
    : clients_(clients),
      access_(access),
      transport_(transport),
      protocol_(connecting.protocol),
      remote_(connecting.remote.text()),
      source_(source_of(connecting.remote)),
      encrypted_(connecting.encrypted),
      place_(clients.clients_.insert(clients.clients_.end(), this)),
      handshake_(clients.handshakes_.add(source_, [this] { transport_.hang_up(); })),
      intake_(clients.intake_, [this] { give_up_memory(); }),
      pending_memory_(memory().reserve(0)),
      output_memory_(memory().reserve(0)) {}

Client::~Client() {
  clients_.pending_ -= pending_memory_.bytes() / kPendingBytes;
  if (left_) return;
  clients_.clients_.erase(place_);
  for (const auto& [address, handle] : temporaries_) clients_.private_addresses_.erase(address);
  release_id();
  if (open_) --clients_.statistics_.connections;
}

void Client::log_in(const std::string& user, const std::string& password, std::function<void(Login)> done) {
  login_ = access_.log_in({user, password, source_}, [this, user, done = std::move(done)](Login login) {
    if (open_ && user != user_) login = Login::kRefused;
    on_login(user, login);
    // The protocol may leave() now, which drops this callback.
    const auto answer = done;
    answer(login);
  });
}

void Client::on_login(const std::string& user, Login login) {
  // A name that is no user's may be a password typed in the wrong place, and must stay out of the log.
  if (!open_) user_ = access_.knows(user) ? user : "";
  if (!open_) logged_in_ = login == Login::kAccepted;
  if (login == Login::kAccepted) return;

  ++clients_.statistics_.logins_refused;
  if (login == Login::kBusy) {
    clients_.warn(fmt::format("Closing {} connections from {}: too many passwords are waiting to be checked",
                              protocol_, source_));
  } else {
    log::warning("Refused the login of {} client {}: {}", protocol_, description(),
                 access_.knows(user) ? "wrong password" : "unknown user");
  }
}

void Client::refuse_login(std::string_view cause) {
  ++clients_.statistics_.logins_refused;
  clients_.warn(fmt::format("Refused the login of {} client {}: {}", protocol_, origin(), cause));
}

void Client::admit(std::uint64_t id_bytes, bool replaces_another) {
  Statistics& statistics = clients_.statistics_;
  if (!logged_in_ && must_log_in()) {
    ++statistics.logins_refused;
    throw Refused(Refused::Why::kForbidden, "this broker needs a user name and password");
  }
  if (!logged_in_) user_.clear();  // It may have named a user without knowing the password.
  if (logged_in_ && !access_.knows(user_))
    throw Refused(Refused::Why::kForbidden, "user '{}' has been removed", user_);
  try {
    if (statistics.connections >= limits().max_connections && !replaces_another)
      throw Refused(Refused::Why::kLimit, "the broker has {} connections (limits.max_connections)",
                    statistics.connections);
    record_ = reserve_record(kConnectionBytes + (encrypted_ ? kTlsBytes : 0) + 3 * id_bytes);
  } catch (const Refused&) {
    ++statistics.connections_refused;
    throw;
  }
}

void Client::open() {
  if (!record_) admit(kMaxNameBytes, false);
  handshake_.reset();
  open_ = true;
  ++clients_.statistics_.connections;
  connection_id_ = fmt::format("{}-{}", clients_.id_prefix_, ++clients_.statistics_.connections_accepted);
  connected_at_ = clients_.loop_.wall_time();
  if (clients_.logs_connections)
    log::info("{} client {} has connected, as connection {}", protocol_, description(), connection_id_);
}

void Client::open(const std::string& id, IdClaim claim) {
  const ClientIds::Verdict verdict = clients_.ids_.judge(id, claim, logged_in_ ? user_ : "");
  admit(id.size(), verdict.replaces != nullptr);
  if (!verdict.allowed) {
    record_.reset();
    throw Refused(Refused::Why::kConflict, "the client ID '{}' is in use", id);
  }
  if (verdict.replaces != nullptr)
    verdict.replaces->transport_.disconnect(
        Refused(Refused::Why::kConflict, "another connection has taken over the client ID '{}'", id));
  take_id(id, claim);
  open();
}

void Client::claim_id(const std::string& id) {
  if (id.size() > kMaxNameBytes)
    throw Refused(Refused::Why::kInvalid, "a client ID may have {} bytes", kMaxNameBytes);
  const ClientIds::Verdict verdict = clients_.ids_.judge(id, IdClaim::kExclusive, user_);
  if (!verdict.allowed || verdict.replaces != nullptr)
    throw Refused(Refused::Why::kConflict, "the client ID '{}' is in use", id);
  take_id(id, IdClaim::kExclusive);
}

void Client::take_id(const std::string& id, IdClaim claim) {
  sender_ = id_ = id;
  has_id_ = true;
  clients_.ids_.add(id_, claim, user_, *this);
}

void Client::release_id() {
  if (std::exchange(has_id_, false)) clients_.ids_.remove(std::exchange(id_, {}));
}

std::unique_ptr<Producer> Client::produce(const std::string& address, AddressKind kind,
                                          std::function<void(const Refused&)> on_ended) {
  check_link_count();
  return std::make_unique<Producer>(*this, address, kind, std::move(on_ended));
}

std::unique_ptr<Consumer> Client::subscribe(const SubscribeRequest& request, Consumer::Sink& sink) {
  check_link_count();
  return std::make_unique<Consumer>(*this, request, sink);
}

void Client::check_link_count() const {
  if (producers_.size() + consumers_.size() >= limits().max_links)
    throw Refused(Refused::Why::kLimit, "the connection has {} links (limits.max_links)", limits().max_links);
}

std::string Client::create_temporary(AddressKind kind, bool is_private, const std::string& name) {
  if (const auto plain = guessable_name(name)) check_right(config::Right::kReceive, *plain);
  if (temporaries_.size() >= limits().max_links)
    throw Refused(Refused::Why::kLimit, "the connection has {} temporary addresses (limits.max_links)",
                  temporaries_.size());
  auto [address, handle] = queues().consuming().create_temporary(kind, name);
  temporaries_.emplace(address, std::move(handle));
  if (is_private) clients_.private_addresses_.insert(address);
  return address;
}

void Client::delete_temporary(const std::string& address) {
  clients_.private_addresses_.erase(address);
  temporaries_.erase(address);
}

void Client::leave(Ending ending) {
  if (std::exchange(left_, true)) return;
  if (open_ && clients_.logs_connections)
    log::info("{} client {} has disconnected: connection {} lasted {}", protocol_, description(),
              connection_id_, format_duration(clients_.loop_.wall_time() - connected_at_));
  const std::set<std::uint64_t> in_transaction = transactions_.roll_back_all();
  while (!producers_.empty()) producers_.front()->end();
  while (!consumers_.empty()) {
    Consumer& consumer = *consumers_.front();
    consumer.end(ending, in_transaction.contains(consumer.number_));
  }
  while (!temporaries_.empty()) delete_temporary(std::string(temporaries_.begin()->first));

  handshake_.reset();
  login_.reset();
  lifetime_.renew();
  intake_.close();
  clients_.clients_.erase(place_);
  if (std::exchange(has_id_, false)) clients_.ids_.remove(id_);
  if (open_) --clients_.statistics_.connections;
}

bool Client::has_right(config::Right right, std::string_view address) const {
  const std::string_view plain = split_name(address).address;
  if (const auto name = guessable_name(plain)) return access_.allows(user_, right, *name);
  // Knowing a temporary address is the right to reply to it.
  const bool temporary = right == config::Right::kSend ? is_temporary(plain) : temporaries_.contains(plain);
  return temporary || access_.allows(user_, right, plain);
}

void Client::check_right(config::Right right, std::string_view address) const {
  if (!has_right(right, address))
    throw Refused(Refused::Why::kForbidden, "user '{}' may not {} '{}'", user_, config::verb_of(right),
                  split_name(address).address);
}

void Client::check_may_create_by_use(std::string_view name, AddressKind kind, bool sending) const {
  if (!user_.empty() && !queues().exists(name, kind, sending) && !is_temporary(name))
    check_right(config::Right::kCreateByUse, name);
}

std::optional<NameOptions> Client::take_options(std::string& name) const {
  if (name.find('?') == std::string::npos || queues().has(name)) return std::nullopt;
  std::optional<NameOptions> options = NameOptions::parse(name);
  if (options) name = options->name;
  if (options && name.empty()) throw Refused(Refused::Why::kInvalid, "there is no name before the options");
  return options;
}

void Client::check_may_consume(std::string_view address, bool browses) const {
  check_right(browses ? config::Right::kBrowse : config::Right::kReceive, address);
  const std::string_view plain = split_name(address).address;
  if (clients_.private_addresses_.contains(plain) && !temporaries_.contains(plain))
    throw Refused(Refused::Why::kConflict, "only the connection that made '{}' may consume from it", plain);
}

void Client::review_access() {
  if (user_.empty()) return;
  // Clients are reviewed in slices, and nothing more is taken from one until its turn has come.
  transport_.hold_input();
  clients_.slicer_.post(lifetime_.guard([this] {
    if (!access_.knows(user_))
      return transport_.disconnect(Refused(Refused::Why::kForbidden, "user '{}' has been removed", user_));
    for (Producer* producer : std::vector(producers_.begin(), producers_.end())) producer->review_right();
    for (Consumer* consumer : std::vector(consumers_.begin(), consumers_.end())) consumer->review_right();
    transactions_.review_rights();
    transport_.release_input();
  }));
}

Handle Client::reserve_record(std::uint64_t bytes) {
  return reserve_record_below(bytes, memory().limit() / 4);
}

Handle Client::reserve_refusal(std::uint64_t bytes) {
  return reserve_record_below(bytes, memory().limit() / 4 + memory().limit() / 128);
}

Handle Client::reserve_record_below(std::uint64_t bytes, std::uint64_t limit) {
  std::uint64_t& total = clients_.record_bytes_;
  if (total + bytes > limit)
    throw Refused(Refused::Why::kLimit,
                  "connections, sessions and links fill a quarter of limits.max_memory, which is {}",
                  format_bytes(memory().limit()));
  total += bytes;
  return {new Reservation(memory().reserve_lasting(bytes)), [&total](Reservation* reservation) {
            total -= reservation->bytes();
            delete reservation;
          }};
}

bool Client::may_borrow(std::uint64_t bytes, Task then) {
  // The message itself is in memory too, and the largest must still get through.
  const std::uint64_t counted = std::min(bytes, memory().largest_item() / 2);
  if (intake_.may_take(Intake::Need::kPassing, counted)) return true;
  intake_.wait(Intake::Need::kPassing, counted, std::move(then));
  return false;
}

bool Client::may_store(Task then) {
  queues::Publishing& publishing = queues().publishing();
  if (!publishing.congested()) return true;
  publishing.when_room(std::move(then));
  return false;
}

Task Client::hold_input() {
  transport_.hold_input();
  return lifetime_.guard([this] { transport_.release_input(); });
}

bool Client::wait_for_journal() {
  queues::Publishing& publishing = queues().publishing();
  if (!publishing.congested()) return false;
  publishing.when_room(hold_input());
  return true;
}

void Client::count_pending(std::int64_t change) {
  clients_.pending_ += change;
  pending_memory_.resize(pending_memory_.bytes() + change * kPendingBytes);
}

bool Client::pending_fill_their_share(std::uint64_t shares) const {
  return clients_.pending_ * kPendingBytes >= shares * (queues().memory().limit() / 16);
}

void Client::count_unsettled(std::int64_t change) {
  unsettled_ += change;
  count_pending(change);
  if (change < 0) awaiting_settlement_.wake();
}

void Client::give_up_memory() {
  const Refused cause(Refused::Why::kLimit,
                      "the client left {} unfinished while others waited for memory (limits.max_memory)",
                      format_bytes(intake_.kept()));
  ++clients_.statistics_.memory_evictions;
  if (intake_.kept() == 0)
    return transport_.disconnect(
        Refused(Refused::Why::kLimit,
                "the client stopped in a frame while others waited for memory (limits.max_memory)"));

  clients_.warn(
      fmt::format("Dropping the open transactions and partly sent messages of {} client {}: it left "
                  "them unfinished while others waited for memory (limits.max_memory)",
                  protocol_, origin()));
  transactions_.doom_all(cause.what());
  for (Producer* producer : std::vector(producers_.begin(), producers_.end())) producer->give_up_part(cause);
}

void Client::set_unread_output(std::uint64_t bytes, bool some_left) {
  if (bytes > 0 && (some_left || output_memory_.bytes() == 0)) output_moved_at_ = clients_.loop_.now();
  output_memory_.resize(bytes);
}

std::uint64_t Client::stalled_output(Duration patience) const {
  const Instant since = clients_.loop_.now() - patience;
  std::uint64_t bytes = output_moved_at_ <= since ? output_memory_.bytes() : 0;
  // While the socket drains, consumers that wait for their turn at it are not stalled.
  if (bytes > 0 || output_memory_.bytes() == 0)
    for (const Consumer* consumer : consumers_) bytes += consumer->unsent_since(since);
  return bytes;
}

void Client::close_for_not_reading() {
  ++clients_.statistics_.memory_evictions;
  transport_.disconnect(Refused(
      Refused::Why::kLimit, "the client stopped reading while others waited for memory (limits.max_memory)"));
}

void Client::close_for_operator() { evict("an operator has closed the connection"); }

void Client::evict(const std::string& cause) {
  evicted_ = true;
  transport_.disconnect(Refused(Refused::Why::kEvicted, "{}", cause));
}

ConnectionStatus Client::status() const {
  ConnectionStatus status{connection_id_, protocol_,         remote_,          user_, id_, encrypted_,
                          connected_at_,  producers_.size(), consumers_.size()};
  for (const Consumer* consumer : consumers_) {
    const queues::Holding unsettled = consumer->unsettled();
    status.prefetch.messages += consumer->prefetch_.messages;
    status.prefetch.bytes += consumer->prefetch_.bytes;
    status.unsettled.messages += unsettled.messages;
    status.unsettled.oldest = std::max(status.unsettled.oldest, unsettled.oldest);
    status.unsettled.stuck = std::max(status.unsettled.stuck, unsettled.stuck);
  }
  return status;
}

ConnectionLinks Client::links() const {
  ConnectionLinks links;
  for (const Producer* producer : producers_) links.producers.push_back(producer->address_);
  for (const Consumer* each : consumers_)
    links.consumers.push_back({each->id(), each->feed_->queue_name(),
                               std::string(split_name(each->address_).address), each->selector_,
                               each->browsing_, each->prefetch_, each->unsettled()});
  return links;
}

bool Client::has_link_to(std::string_view name) const {
  const auto names = [name](std::string_view address) {
    return split_name(address).address == name || queue_in(address) == name;
  };
  return std::ranges::any_of(consumers_,
                             [&](const Consumer* each) {
                               return names(each->address_) || each->feed_->queue_name() == name;
                             }) ||
         std::ranges::any_of(producers_, [&](const Producer* each) { return names(each->address_); });
}

std::string Client::description() const {
  std::string text = remote_;
  if (!user_.empty()) text += fmt::format(" (user {:.100})", user_);
  if (!id_.empty())
    text += fmt::format(" ({} {:.100})", protocol_ == "AMQP" ? "container" : "client ID", id_);
  return text;
}

std::string Client::origin() const {
  return user_.empty() ? source_ : fmt::format("{} (user {:.100})", source_, user_);
}

}  // namespace baton::session
