#include "broker/gateway/gateways.h"

#include <utility>

#include "base/log.h"
#include "broker/gateway/backlog_sender.h"
#include "broker/gateway/queues_inbox.h"
#include "broker/message/address.h"
#include "broker/queues/format_check.h"
#include "net/event_loop.h"
#include "replication/gateway/fingerprint.h"
#include "replication/gateway/tcp_transport.h"

namespace baton::gateway {
namespace {

void set_backlog_of(queues::Queues& queues, const SenderSettings& settings) {
  queues.backlogs().set_backlog(settings.name, {settings.addresses, settings.max_backlog_bytes});
}

void check_copied_address(const std::string& address) {
  if (address.empty() || address.size() > kMaxNameBytes)
    throw UsageError("an address has from 1 to {} bytes", kMaxNameBytes);
  if (split_name(address).address != address)
    throw UsageError("a gateway copies whole addresses, so '{}' cannot name a queue after '::'", address);
}

}  // namespace

// The state that exists only between start() and stop().
struct Gateways::Running {
  Running(Scheduler& loop, Store& store, queues::Queues& its_queues, LocalSite its_site)
      : queues(its_queues),
        site(std::move(its_site)),
        inbox(loop, queues, senders, site),
        receiver(loop, store.tables(), site, inbox) {}

  queues::Queues& queues;
  LocalSite site;
  BacklogSenders senders;
  QueuesInbox inbox;
  Receiver receiver;
  bool loaded = false;
  bool listening = false;
  Lifetime lifetime;
};

Gateways::Gateways(net::EventLoop& loop, const GatewayOptions& options)
    : Gateways(loop,
               std::make_unique<TcpTransport>(loop, options.listen, options.links, options.dialling_tls),
               options.journal) {}

Gateways::Gateways(Scheduler& loop, std::unique_ptr<Transport> transport,
                   std::function<const JournalState&()> journal)
    : loop_(loop), transport_(std::move(transport)), journal_(std::move(journal)) {}

Gateways::~Gateways() = default;

void Gateways::start(Store& store, queues::Queues& queues, Task ready,
                     std::function<void(const std::string&)> failed) {
  running_ = std::make_unique<Running>(loop_, store, queues,
                                       LocalSite{journal_, fingerprint_of(transport_->identity())});
  // Reads are answered in the order of asking.
  const auto history = std::make_shared<std::optional<std::string>>();
  store.tables().get(Table::kState, {std::string(BranchHistory::kKey)},
                     [history](Tables::Values values) { *history = std::move(values.front()); });
  const std::string prefix(SenderRecord::kKeyPrefix);
  store.tables().scan({.from = prefix, .to = prefix + '\xff', .max_bytes = kGiB},
                      running_->lifetime.guard([this, history, ready = std::move(ready),
                                                failed = std::move(failed)](const Rows& rows) {
                        try {
                          load(*history, rows);
                          running_->listening = transport_->listen([this](std::unique_ptr<net::Link> link) {
                            running_->receiver.accept(std::move(link));
                          });
                        } catch (const Error& error) {
                          return failed(error.what());
                        }
                        running_->loaded = true;
                        ready();
                      }));
}

void Gateways::load(const std::optional<std::string>& history, const Rows& senders) {
  if (history) running_->site.branches = BranchHistory::decode(*history);
  // A copy, because the first sender's write may add this member's own activation to the history.
  const History activations = journal_().history;
  for (const Row& row : senders.rows) {
    SenderRecord record = SenderRecord::decode(row.value);
    record.note_last_served(activations);
    run_sender(std::move(record));
  }
  const bool ended = running_->site.branches.end_deleted(
      [this](const std::string& name) { return running_->senders.contains(name); });
  if (ended || !senders.rows.empty()) store_branches();
}

void Gateways::stop() {
  transport_->stop_listening();
  running_.reset();
}

void Gateways::create(const SenderSettings& settings, bool paused, Task done) {
  queues::Queues& queues = running().queues;
  check(settings);
  if (running_->senders.contains(settings.name))
    throw Error("there already is a gateway named {}", settings.name);
  if (running_->senders.size() >= kMaxSenders)
    throw Error("there are {} gateways already, which is the limit", kMaxSenders);
  if (!transport_->has_secret())
    throw Error(
        "a gateway needs the secret that both sites share: set `secret` under [gateway], and run `baton "
        "config reload`");

  SenderRecord record{settings, paused};
  record.pins.resize(record.pins_needed());
  set_backlog_of(queues, settings);
  try {
    run_sender(std::move(record));
  } catch (const Error&) {
    queues.backlogs().remove_backlog(settings.name);
    throw;
  }
  store_branches();
  log::info("gateway {}: created, sending to {}", settings.name, receivers_text(settings.receivers));
  queues.when_committed(std::move(done));
}

void Gateways::change(const SenderSettings& settings, Task done) {
  BacklogSender& sender = named(settings.name);
  check(settings);
  const GatewayStatus before = sender.status();
  set_backlog_of(running_->queues, settings);
  try {
    sender.sender().change(settings, std::move(done));
  } catch (const Error&) {
    set_backlog_of(running_->queues, before.record.settings);
    throw;
  }
  log::info("gateway {}: changed", settings.name);
}

void Gateways::set_paused(const std::string& name, bool paused, Task done) {
  named(name).sender().set_paused(paused, std::move(done));
  log::info("gateway {}: {}", name, paused ? "paused" : "resumed");
}

void Gateways::repin(const std::string& name, Task done) {
  named(name).sender().repin(std::move(done));
  log::info("gateway {}: will take whichever journal answers", name);
}

void Gateways::remove(const std::string& name, Task done) {
  const GatewayStatus last = named(name).status();
  running_->senders.erase(name);
  divide_memory();
  running_->site.branches.end(name, {running_->queues.backlogs().next_backlog_sequence(name)});
  running_->queues.backlogs().remove_backlog(name);
  Changes changes;
  changes.erase(last.record.key());
  changes.put(BranchHistory::kKey, running_->site.branches.encode());
  running_->queues.backlogs().write(changes, std::move(done));
  log::info("gateway {}: deleted, with {} messages in its backlog", name, last.backlog);
}

std::vector<GatewayStatus> Gateways::list() const {
  std::vector<GatewayStatus> all;
  if (!running_) return all;
  for (const auto& [name, sender] : running_->senders) all.push_back(sender.status());
  return all;
}

std::optional<GatewayStatus> Gateways::find(const std::string& name) const {
  if (!running_ || !running_->senders.contains(name)) return std::nullopt;
  return running_->senders.at(name).status();
}

ReceiverStatus Gateways::receiver() const {
  if (!running_) return {};
  return {running_->listening, running_->receiver.counters(), running_->receiver.incoming()};
}

Gateways::Running& Gateways::running() const {
  if (!running_ || !running_->loaded) throw Error("this member is not serving");
  return *running_;
}

BacklogSender& Gateways::named(const std::string& name) const {
  const auto found = running().senders.find(name);
  if (found == running_->senders.end()) throw Error("there is no gateway named {}", name);
  return found->second;
}

void Gateways::check(const SenderSettings& settings) const {
  settings.check();
  if (settings.receivers.size() > 1)
    queues::require_feature_level(running_->queues.feature_level(), FeatureLevel::k2,
                                  "a receiver with several addresses");
  for (const std::string& address : settings.addresses) check_copied_address(address);
  std::uint64_t threads = settings.dispatcher_threads;
  for (const auto& [name, sender] : running_->senders) {
    if (name != settings.name) threads += sender.settings().dispatcher_threads;
  }
  if (threads > kMaxThreads)
    throw Error("all gateways together may have {} dispatcher threads, not {}", kMaxThreads, threads);
}

void Gateways::run_sender(SenderRecord record) {
  const std::string& name = record.settings.name;
  const auto backlog = running_->queues.backlogs().find_backlog(name);
  if (!backlog) throw Error("the journal has no backlog for the gateway {}", name);
  const Branch branch{BranchId::random(), running_->queues.backlogs().next_backlog_sequence(name),
                      journal_().journal_id, loop_.wall_time()};
  const std::vector<Branch> earlier = record.branches;
  record.begin_branch(branch, backlog->depth == 0);

  running_->senders.try_emplace(
      name, loop_, running_->queues, [this] { return transport_->make_dispatcher(); }, record);
  running_->site.branches.begin(name, branch, earlier);
  divide_memory();
}

// A sender keeps its messages in memory for as long as the other site is away. Without a limit on all senders
// together, they could fill the memory budget and so stop this site's own producers and consumers.
void Gateways::divide_memory() {
  const std::uint64_t total = running_->queues.memory().largest_cache();
  for (auto& [name, sender] : running_->senders)
    sender.sender().limit_held_bytes(total / running_->senders.size());
}

void Gateways::store_branches() {
  Changes changes;
  changes.put(BranchHistory::kKey, running_->site.branches.encode());
  running_->queues.backlogs().write(changes, nullptr);
  running_->receiver.announce_branches();
}

}  // namespace baton::gateway
