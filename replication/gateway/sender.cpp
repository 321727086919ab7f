#include "replication/gateway/sender.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "net/handshake.h"

namespace baton::gateway {
namespace {

// Roughly what holding a message costs besides its bytes.
constexpr std::size_t kParcelOverhead = 400;

bool is_connected(const Pinning::Seat& seat) { return seat.phase == Pinning::Phase::kConnected; }

}  // namespace

std::string_view name_of(SenderState state) {
  constexpr std::array<std::string_view, 3> kNames{"connecting", "running", "paused"};
  return kNames.at(static_cast<std::size_t>(state));
}

Sender::Sender(Scheduler& loop, SenderPorts& ports, SenderRecord record, std::uint64_t seed)
    : loop_(loop), ports_(ports), record_(std::move(record)), seed_(seed) {
  start(make_outboxes(record_.settings.dispatcher_threads));
}

void Sender::add(Parcel parcel) {
  const std::size_t dispatcher = parcel.lane % outboxes_.size();
  Outbox& outbox = outboxes_[dispatcher];
  held_bytes_ += parcel.size + kParcelOverhead;
  outbox.waiting_bytes += parcel.size;
  outbox.parcels.push_back(std::move(parcel));
  dispatch(dispatcher);
}

void Sender::set_paused(bool paused, Task committed) {
  record_.paused = paused;
  ports_.store(record_, std::move(committed));
  apply_repin_after();
  dispatch_all();
  ports_.wake_backlog();
}

void Sender::repin(Task committed) {
  carry_out(pinning_->repin(loop_.now()));
  ports_.store(record_, std::move(committed));
}

void Sender::change(SenderSettings settings, bool backlog_is_empty, Task committed) {
  const SenderSettings& before = record_.settings;
  if (settings.order_by != before.order_by || settings.pinning != before.pinning)
    throw Error("a gateway's ordering and pinning cannot change; create another gateway instead");
  const bool reconnects = settings.dispatcher_threads != before.dispatcher_threads ||
                          settings.receiver != before.receiver || settings.timeout != before.timeout;
  Pins pins = pins_for(settings, backlog_is_empty);
  auto outboxes = make_outboxes(reconnects ? settings.dispatcher_threads : 0);

  record_.settings = std::move(settings);
  record_.pins = std::move(pins);
  ports_.store(record_, std::move(committed));
  if (reconnects) return start(std::move(outboxes));
  apply_repin_after();
  dispatch_all();
}

// Without pinning, another number of dispatchers moves lanes between them, and so perhaps between journals.
Pins Sender::pins_for(const SenderSettings& settings, bool backlog_is_empty) const {
  Pins pins = record_.pins;
  if (settings.pinning || settings.dispatcher_threads == pins.size()) return pins;
  std::erase(pins, std::nullopt);
  const bool one_journal =
      std::ranges::all_of(pins, [&](const auto& pin) { return pin->journal_id == pins.front()->journal_id; });
  if (!one_journal && !backlog_is_empty) {
    throw Error(
        "the dispatchers of {} send to different journals, so their number can change only while the backlog "
        "is empty",
        settings.name);
  }
  return Pins(settings.dispatcher_threads, one_journal && !pins.empty() ? pins.front() : std::nullopt);
}

std::vector<Sender::Outbox> Sender::make_outboxes(std::size_t count) {
  std::vector<Outbox> outboxes(count);
  for (Outbox& outbox : outboxes) outbox.dispatcher = ports_.make_dispatcher();
  return outboxes;
}

void Sender::start(std::vector<Outbox> outboxes) {
  std::vector<Parcel> held;
  for (Outbox& outbox : outboxes_) std::ranges::move(outbox.parcels, std::back_inserter(held));
  std::ranges::sort(held, {}, &Parcel::sequence);
  outboxes_ = std::move(outboxes);
  held_bytes_ = 0;

  pinning_lifetime_.renew();
  pinning_.emplace(outboxes_.size(), record_.pins, ++seed_);
  apply_repin_after();
  carry_out(pinning_->start(loop_.now()));
  for (Parcel& parcel : held) add(std::move(parcel));
}

// An operator who pauses a sender usually knows that the other site is away.
void Sender::apply_repin_after() {
  pinning_->set_repin_after(record_.paused ? 0ms : record_.settings.repin_after, loop_.now());
}

void Sender::carry_out(const Pinning::Actions& actions) {
  for (const auto& action : actions) std::visit([this](const auto& each) { perform(each); }, action);
}

void Sender::perform(const Pinning::Dial& dial) {
  const std::size_t index = dial.dispatcher;
  const SenderSettings& settings = record_.settings;
  outboxes_[index].dispatcher->connect(
      {settings.receiver, dial.expected, dial.delay, settings.timeout, record_.id, settings.name},
      {.on_failed =
           [this, index](const std::string& cause, const std::optional<net::Identity>& met) {
             if (!met && pinning_->seats()[index].problem.empty())
               log::warning("gateway {}: dispatcher {} cannot reach {}: {}", record_.settings.name, index,
                            record_.settings.receiver.text(), cause);
             carry_out(pinning_->on_failed(index, cause, met, loop_.now()));
           },
       .on_connected = [this, index](const net::Identity& receiver) { on_connected(index, receiver); },
       .on_acknowledged = [this, index](const Parked& parked) { on_acknowledged(index, parked); },
       .on_heartbeat = [this,
                        index](const std::string& waits_for) { outboxes_[index].waits_for = waits_for; },
       .on_lost =
           [this, index](const std::string& cause) {
             log::warning("gateway {}: dispatcher {} lost {}: {}", record_.settings.name, index,
                          net::describe(*pinning_->seats()[index].receiver), cause);
             carry_out(pinning_->on_lost(index, cause, loop_.now()));
           }});
}

void Sender::perform(const Pinning::Disconnect& disconnect) {
  Outbox& outbox = outboxes_[disconnect.dispatcher];
  outbox.dispatcher->disconnect();
  for (std::size_t i = 0; i < outbox.in_flight; ++i) outbox.waiting_bytes += outbox.parcels[i].size;
  outbox.in_flight = 0;
  outbox.batches.clear();
  outbox.waits_for.clear();
}

void Sender::perform(const Pinning::StorePins& /*store*/) {
  record_.pins = pinning_->pins();
  ports_.store(record_, pinning_lifetime_.guard([this] {
    pinning_->on_stored();
    dispatch_all();
  }));
}

void Sender::on_connected(std::size_t dispatcher, const net::Identity& receiver) {
  if (dispatcher < record_.pins.size()) {
    const auto& pin = record_.pins[dispatcher];
    const std::string& name = record_.settings.name;
    log::info("gateway {}: dispatcher {} is pinned to {}", name, dispatcher, net::describe(receiver));
    if (pin && pin->journal_id != receiver.journal_id)
      log::warning("gateway {}: left journal {}, so the batches in doubt may arrive at both", name,
                   pin->journal_id.text());
  }
  carry_out(pinning_->on_connected(dispatcher, receiver, loop_.now()));
  dispatch(dispatcher, true);
}

void Sender::on_acknowledged(std::size_t dispatcher, const Parked& parked) {
  Outbox& outbox = outboxes_[dispatcher];
  const std::size_t count = outbox.batches.front();
  outbox.batches.pop_front();
  for (std::size_t i = 0; i < count; ++i, outbox.parcels.pop_front()) {
    held_bytes_ -= outbox.parcels.front().size + kParcelOverhead;
    ports_.remove_from_backlog(outbox.parcels.front().sequence);
  }
  outbox.in_flight -= count;
  outbox.sent += count;
  outbox.waits_for.clear();
  sent_ += count;
  parked_.add(parked);
  dispatch(dispatcher);
  ports_.wake_backlog();
}

void Sender::dispatch(std::size_t dispatcher, bool lingered) {
  Outbox& outbox = outboxes_[dispatcher];
  const std::size_t batch_size = record_.settings.batch_size;
  while (!record_.paused && pinning_->may_send(dispatcher) && outbox.batches.size() < kMaxBatchesInFlight &&
         outbox.in_flight < outbox.parcels.size()) {
    const bool full =
        outbox.parcels.size() - outbox.in_flight >= batch_size || outbox.waiting_bytes >= kBatchBytes;
    if (!full && !lingered) {
      if (outbox.linger) return;
      outbox.linger = loop_.after(record_.settings.linger, [this, dispatcher] {
        outboxes_[dispatcher].linger.reset();
        dispatch(dispatcher, true);
      });
      return;
    }
    std::vector<Parcel> batch;
    std::size_t bytes = 0;
    while (outbox.in_flight < outbox.parcels.size() && batch.size() < batch_size && bytes < kBatchBytes) {
      if (!batch.empty() && outbox.parcels[outbox.in_flight].size >= kBatchBytes) break;
      bytes += batch.emplace_back(outbox.parcels[outbox.in_flight++]).size;
    }
    outbox.waiting_bytes -= bytes;
    outbox.batches.push_back(batch.size());
    outbox.linger.reset();
    outbox.dispatcher->send(std::move(batch));
  }
}

void Sender::dispatch_all() {
  for (std::size_t dispatcher = 0; dispatcher < outboxes_.size(); ++dispatcher) dispatch(dispatcher, true);
}

SenderStatus Sender::status() const {
  const auto& seats = pinning_->seats();
  SenderStatus status{.reason = reason(), .sent = sent_, .parked = parked_};
  if (std::ranges::any_of(seats, is_connected)) status.state = SenderState::kRunning;
  if (record_.paused) status.state = SenderState::kPaused;
  for (std::size_t i = 0; i < seats.size(); ++i)
    status.dispatchers.push_back({seats[i], outboxes_[i].sent, outboxes_[i].in_flight});
  return status;
}

std::string Sender::reason() const {
  const SenderSettings& settings = record_.settings;
  if (record_.paused) return fmt::format("It is paused until `baton gateway resume {}`.", settings.name);

  const auto& seats = pinning_->seats();
  const auto missing = std::ranges::find_if_not(seats, is_connected);
  if (missing == seats.end()) {
    const auto held =
        std::ranges::find_if(outboxes_, [](const Outbox& each) { return !each.waits_for.empty(); });
    if (held != outboxes_.end()) return fmt::format("The receiver waits for {}.", held->waits_for);
    return "Every dispatcher is connected.";
  }

  const auto index = static_cast<std::size_t>(missing - seats.begin());
  const std::string receiver = settings.receiver.text();
  if (missing->problem.empty()) return fmt::format("Dispatcher {} is dialling {}.", index, receiver);
  const bool scouts = index < record_.pins.size();
  if (scouts && !record_.pins[index])
    return fmt::format("It cannot reach {}: {}.", receiver, missing->problem);
  if (!scouts) {
    return fmt::format("Dispatcher {} has not reached the pinned member at {}, and keeps trying: {}.", index,
                       receiver, missing->problem);
  }
  return fmt::format(
      "It looks for the live member of journal {} at {}: {}. If that journal is gone for good, run `baton "
      "gateway repin {}`.",
      record_.pins[index]->journal_id.text(), receiver, missing->problem, settings.name);
}

}  // namespace baton::gateway
