#include "quorum/zookeeper_connection.h"

#include <algorithm>
#include <random>
#include <utility>

#include "base/ids.h"
#include "base/log.h"
#include "base/parse.h"
#include "quorum/lookup.h"

namespace baton::zk {

Connection::Connection(Scheduler& loop, std::string servers, Secrets secrets, Duration timeout, Events events)
    : loop_(loop),
      names_(std::move(servers)),
      secrets_(std::move(secrets)),
      wanted_timeout_(timeout),
      events_(std::move(events)),
      timeout_(timeout) {
  for (const std::string& server : split(names_, ','))
    if (const auto name = Address::parse(server)) servers_.push_back({*name});
  // Spreads the clients over the ensemble.
  std::shuffle(servers_.begin(), servers_.end(), std::mt19937_64(random_number()));
  dial();
}

std::string Connection::failure() const {
  for (const Target& target : targets_)
    if (!target.rejection.empty()) return target.rejection;
  const auto looked_up = [](const Server& server) { return server.looked_up_at.has_value(); };
  if (targets_.empty() && std::ranges::any_of(servers_, looked_up))
    return fmt::format("cannot resolve any ZooKeeper server in {}", names_);
  return fmt::format("cannot reach ZooKeeper at {}", names_);
}

// Attempts at a new session run side by side, and the first to succeed wins. Attempts to resume one take
// turns, because a slow attempt would take the session away from the server that answered first.
void Connection::dial() {
  dial_timer_ = loop_.after(kDialInterval, [this] { dial(); });
  look_up_servers();
  const Instant now = loop_.now();
  if (resumption_ && now >= resumption_->until) forget_session();
  // Closing an attempt that a server has accepted would end the session, and so delete the lock. The library
  // fails that attempt if the server stays silent.
  const auto accepted = [](const Target& target) { return target.session && target.session->accepted(); };
  if (resumption_ && std::ranges::any_of(targets_, accepted)) return;
  close_overdue_attempts();

  const auto next = std::ranges::find_if(
      targets_, [now](const Target& target) { return !target.session && target.retry_at <= now; });
  if (next == targets_.end()) return;
  if (resumption_ && attempting()) {
    if (now < resumption_->patient_until) return;
    close_attempts();
    // The next attempt gets more time, in case all servers are slow.
    resumption_->patience = std::min(2 * resumption_->patience, timeout_ / 4);
  }
  open(next);
}

void Connection::open(std::list<Target>::iterator target) {
  SessionOptions options{target->address, secrets_, wanted_timeout_};
  if (resumption_) {
    options.resume = resumption_->ticket;
    resumption_->patient_until = loop_.now() + resumption_->patience;
  }
  target->session = std::make_unique<Session>(
      loop_, std::move(options), [this, target](Session::Event event) { handle(*target, event); });
  target->attempt_began = loop_.now();
  targets_.splice(targets_.end(), targets_, target);
}

void Connection::look_up_servers() {
  for (Server& server : servers_) {
    if (server.lookup || (server.looked_up_at && loop_.now() - *server.looked_up_at < kLookupInterval))
      continue;
    server.lookup = look_up(loop_, server.name, [this, &server](const std::vector<Address>& addresses) {
      on_addresses(server, addresses);
    });
  }
}

void Connection::on_addresses(Server& server, const std::vector<Address>& addresses) {
  server.lookup = nullptr;
  server.looked_up_at = loop_.now();
  // While DNS fails, the addresses that it gave last stay in use.
  if (!addresses.empty()) {
    targets_.remove_if([&](const Target& target) {
      return target.server == &server && !target.session &&
             std::ranges::count(addresses, target.address) == 0;
    });
  }
  for (const Address& address : addresses)
    if (std::ranges::count(targets_, address, &Target::address) == 0) targets_.push_front({&server, address});
  if (session_ != nullptr) return;
  if (!attempting()) dial();
  report_if_refused();
}

void Connection::handle(Target& target, Session::Event event) {
  using enum Session::Event;
  if (event == kChanged) return events_.on_change();
  if (event == kConnected) return on_connected(target);
  if (session_ != nullptr) on_lost();

  if (event == kDisconnected) {
    target.attempt_began = loop_.now();
    dial();
  } else if (event == kExpired && resumption_) {
    log::warning("the ZooKeeper session expired");
    forget_session();
    dial();
  } else if (event == kSecretRejected) {
    on_failed(target,
              fmt::format("ZooKeeper at {} rejects digest authentication, which ha.zookeeper_secret needs",
                          target.server->name.text()));
  } else if (event == kLoginRequired) {
    on_failed(target, fmt::format("ZooKeeper at {} requires authentication. Baton has no SASL, and {}",
                                  target.server->name.text(),
                                  secrets_.current.empty() ? "uses digest only if ha.zookeeper_secret is set"
                                                           : "this server does not take digest instead"));
  } else {
    on_failed(target, "");
  }
}

void Connection::on_connected(Target& target) {
  dial_timer_ = nullptr;
  for (Target& other : targets_) {
    if (&other != &target) other.session.reset();
    other.rejection.clear();
    other.attempt_limit = kFirstAttemptLimit;
  }
  session_ = target.session.get();
  if (std::exchange(timeout_, session_->timeout()) != session_->timeout()) {
    log::warning("ZooKeeper set the session timeout to {}; ha.session_timeout is {}",
                 format_duration(timeout_), format_duration(wanted_timeout_));
  }
  events_.on_connected(std::exchange(resumption_, std::nullopt).has_value());
}

void Connection::on_lost() {
  const Instant now = loop_.now();
  resumption_ = Resumption{session_->ticket(), now + timeout_, kDialInterval, now + kDialInterval};
  session_ = nullptr;
  log::warning("lost the connection to ZooKeeper");
  events_.on_lost();
}

void Connection::on_failed(Target& target, const std::string& rejection) {
  target.session.reset();
  if (!rejection.empty() && rejection != target.rejection) log::warning("{}", rejection);
  target.rejection = rejection;
  target.attempt_limit = kFirstAttemptLimit;
  // A server keeps the session that it has rejected until that expires, so quick retries would pile them up.
  target.retry_at = loop_.now() + (rejection.empty() ? kDialInterval
                                                     : std::clamp(timeout_, kShortestRejectionDelay,
                                                                  kLongestRejectionDelay));
  dial();
  report_if_refused();
}

void Connection::forget_session() {
  resumption_.reset();
  close_attempts();
}

void Connection::close_attempts() {
  for (Target& target : targets_) target.session.reset();
}

// A second connection to the same address may be answered where the first is not: the address may be a load
// balancer's, and a server that is starting can leave a connection unanswered for good.
void Connection::close_overdue_attempts() {
  for (Target& target : targets_) {
    if (!target.session || loop_.now() - target.attempt_began < target.attempt_limit) continue;
    target.session.reset();
    // This needs no cap: the library's own timeout fails an attempt that takes too long.
    target.attempt_limit *= 2;
  }
}

void Connection::report_if_refused() const {
  const auto looked_up = [](const Server& server) { return server.looked_up_at.has_value(); };
  const auto rejects = [](const Target& target) { return !target.rejection.empty(); };
  if (std::ranges::all_of(servers_, looked_up) && std::ranges::all_of(targets_, rejects))
    events_.on_refused();
}

bool Connection::attempting() const {
  return std::ranges::any_of(targets_, [](const Target& target) { return target.session != nullptr; });
}

}  // namespace baton::zk
