#include "replication/gateway/sender.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "net/handshake.h"
#include "replication/gateway/fingerprint.h"
#include "replication/gateway/frames.h"

namespace baton::gateway {
namespace {

// Roughly what holding a message costs besides its bytes.
constexpr std::size_t kMessageOverhead = 400;

bool is_connected(const Pinning::DispatcherState& state) { return state.phase == Pinning::Phase::kConnected; }

}  // namespace

std::string_view name_of(SenderState state) {
  constexpr std::array<std::string_view, 3> kNames{"connecting", "running", "paused"};
  return kNames.at(static_cast<std::size_t>(state));
}

Sender::Sender(Scheduler& loop, SenderContext& context, SenderRecord record, std::uint64_t seed)
    : loop_(loop), context_(context), record_(std::move(record)), seed_(seed) {
  if (record_.branches.size() > 1) last_in_doubt_ = record_.branches.back().first - 1;
  start(make_outboxes(record_.settings.dispatcher_threads));
}

void Sender::add(OutgoingMessage message) {
  held_bytes_ += message.size + kMessageOverhead;
  last_added_ = message.sequence;
  if (in_first_branch(message)) return assign(std::move(message));
  later_.push_back(std::move(message));
  go_to_next_branch();
}

void Sender::limit_held_bytes(std::size_t bytes) {
  max_held_bytes_ = std::min(bytes, kMaxHeldBytes);
  context_.wake_backlog();
}

bool Sender::in_first_branch(const OutgoingMessage& message) const {
  return record_.branches.size() == 1 || message.sequence < record_.branches[1].first;
}

void Sender::go_to_next_branch() {
  if (later_.empty() ||
      std::ranges::any_of(outboxes_, [](const Outbox& each) { return !each.messages.empty(); }))
    return;
  while (!in_first_branch(later_.front())) record_.branches.erase(record_.branches.begin());
  // This stores the record after the removals of the earlier branch's messages. Nothing is sent until it is
  // committed.
  carry_out(pinning_->reconnect(loop_.now()));
  for (; !later_.empty() && in_first_branch(later_.front()); later_.pop_front())
    assign(std::move(later_.front()));
}

void Sender::assign(OutgoingMessage message) {
  const std::size_t dispatcher = message.lane % outboxes_.size();
  Outbox& outbox = outboxes_[dispatcher];
  outbox.waiting_bytes += message.size;
  outbox.messages.push_back(std::move(message));
  dispatch(dispatcher);
}

void Sender::set_paused(bool paused, Task committed) {
  record_.paused = paused;
  context_.store(record_, std::move(committed));
  apply_repin_after();
  dispatch_all();
  context_.wake_backlog();
}

void Sender::repin(Task committed) {
  for (std::size_t i = 0; i < outboxes_.size(); ++i) {
    if (pinning_->states()[i].problem.find(kForgottenBranch) != std::string::npos) last_in_doubt_ = 0;
    if (hold_on_next(i) != Hold::kCouldRepeat) continue;
    for (Branch& branch : record_.branches) branch.may_repeat = detached_since(branch);
  }
  carry_out(pinning_->repin(loop_.now()));
  context_.store(record_, std::move(committed));
}

void Sender::change(SenderSettings settings, Task committed) {
  const SenderSettings& before = record_.settings;
  if (settings.order_by != before.order_by || settings.pinning != before.pinning)
    throw Error("a gateway's ordering and pinning cannot change; create another gateway instead");
  const bool reconnects = settings.dispatcher_threads != before.dispatcher_threads ||
                          settings.receivers != before.receivers || settings.timeout != before.timeout;
  Pins pins = pins_for(settings);
  auto outboxes = make_outboxes(reconnects ? settings.dispatcher_threads : 0);

  record_.settings = std::move(settings);
  record_.pins = std::move(pins);
  context_.store(record_, std::move(committed));
  if (reconnects) return start(std::move(outboxes));
  apply_repin_after();
  dispatch_all();
}

// Without pinning, changing the number of dispatchers moves lanes between dispatchers, and so perhaps to
// another journal.
Pins Sender::pins_for(const SenderSettings& settings) const {
  Pins pins = record_.pins;
  if (settings.pinning || settings.dispatcher_threads == pins.size()) return pins;
  std::erase(pins, std::nullopt);
  const bool one_journal =
      std::ranges::all_of(pins, [&](const auto& pin) { return pin->journal_id == pins.front()->journal_id; });
  // Two copies of a journal write under different versions.
  const auto version = [](const auto& pin) { return pin->position.value_or(Position{}).version; };
  const bool one_copy =
      std::ranges::all_of(pins, [&](const auto& pin) { return version(pin) == version(pins.front()); });
  if (!(one_journal && one_copy) && !context_.backlog_is_empty()) {
    throw Error(
        "the dispatchers of {} send to different journals, so their number can change only while the backlog "
        "is empty",
        settings.name);
  }
  return Pins(settings.dispatcher_threads, one_journal && !pins.empty() ? pins.front() : std::nullopt);
}

std::vector<Sender::Outbox> Sender::make_outboxes(std::size_t count) {
  std::vector<Outbox> outboxes(count);
  for (Outbox& outbox : outboxes) outbox.dispatcher = context_.make_dispatcher();
  return outboxes;
}

void Sender::start(std::vector<Outbox> outboxes) {
  std::vector<OutgoingMessage> held;
  for (Outbox& outbox : outboxes_) {
    mark_in_doubt(outbox);
    std::ranges::move(outbox.messages, std::back_inserter(held));
  }
  std::ranges::sort(held, {}, &OutgoingMessage::sequence);
  outboxes_ = std::move(outboxes);

  pinning_lifetime_.renew();
  pinning_.emplace(outboxes_.size(), record_.pins, ++seed_);
  apply_repin_after();
  const Pinning::Actions actions = pinning_->start(loop_.now());
  for (OutgoingMessage& message : held) assign(std::move(message));
  carry_out(actions);
}

void Sender::mark_in_doubt(const Outbox& outbox) {
  if (outbox.in_flight > 0)
    last_in_doubt_ = std::max(last_in_doubt_, outbox.messages[outbox.in_flight - 1].sequence);
}

// Whether a receiver may have a message that is still in the backlog.
bool Sender::batches_in_doubt() const {
  const auto doubted = [this](const std::deque<OutgoingMessage>& messages) {
    return !messages.empty() && messages.front().sequence <= last_in_doubt_;
  };
  return doubted(later_) || std::ranges::any_of(outboxes_, doubted, &Outbox::messages) ||
         (last_added_ < last_in_doubt_ && !context_.backlog_is_empty());
}

bool Sender::detached_since(const Branch& branch) const {
  return branch.origin() && branch.origin() != record_.branches.back().journal_id;
}

Visit Sender::visit_at(std::size_t dispatcher, std::string_view trail) const {
  const Outbox& outbox = outboxes_[dispatcher];
  const auto& pin = pinning_->pin_of(dispatcher);
  if (!pin) return Visit::kNever;
  return visit_of(trail, {pin->journal_id, outbox.fingerprint_there},
                  outbox.stored_there ? &*outbox.stored_there : nullptr);
}

Sender::Hold Sender::hold_on_next(std::size_t dispatcher) const {
  const Outbox& outbox = outboxes_[dispatcher];
  if (outbox.stored_there || outbox.in_flight == outbox.messages.size()) return Hold::kNone;
  // The first release looks for its marks under our journal's present ID, so it would not find those from
  // before a detach.
  const Branch& branch = record_.branches.front();
  if (detached_since(branch) && !branch.may_repeat) return Hold::kCouldRepeat;
  // The first release drops every message that has been through any copy of its journal.
  const Visit visit = visit_at(dispatcher, outbox.messages[outbox.in_flight].trail);
  return visit == Visit::kUnsure ? Hold::kCouldDrop : Hold::kNone;
}

bool Sender::receivers_would_drop(std::string_view trail) const {
  for (std::size_t leader = 0; leader < record_.pins.size(); ++leader) {
    if (visit_at(leader, trail) != Visit::kBefore) return false;
  }
  return true;
}

// A paused sender never repins by itself: the operator usually paused it because the other site is away.
void Sender::apply_repin_after() {
  pinning_->set_repin_after(record_.paused ? 0ms : record_.settings.repin_after, loop_.now());
}

void Sender::carry_out(const Pinning::Actions& actions) {
  for (const auto& action : actions) std::visit([this](const auto& each) { perform(each); }, action);
}

// A dispatcher that follows the first one dials only where that one is connected. One that looks for its
// pinned journal begins where it last reached it.
std::vector<Address> Sender::addresses_for(const Pinning::Dial& dial) const {
  if (dial.dispatcher >= record_.pins.size()) return {*outboxes_.front().address};
  std::vector<Address> addresses = record_.settings.receivers;
  const std::optional<Address>& last = outboxes_[dial.dispatcher].address;
  if (last && dial.expected.journal_id) {
    const auto found = std::ranges::find(addresses, *last);
    if (found != addresses.end()) std::rotate(addresses.begin(), found, found + 1);
  }
  return addresses;
}

void Sender::perform(const Pinning::Dial& dial) {
  const std::size_t index = dial.dispatcher;
  const SenderSettings& settings = record_.settings;
  Branch branch = record_.branches.front();
  branch.may_repeat = branch.may_repeat || !batches_in_doubt();
  outboxes_[index].dispatcher->connect(
      {addresses_for(dial), dial.expected, dial.delay, settings.timeout, settings.name, branch,
       record_.branches.back().id, dial.only_copy},
      {.on_failed =
           [this, index](const std::string& cause, const std::optional<net::Identity>& met) {
             if (!met && pinning_->states()[index].problem.empty())
               log::warning("gateway {}: dispatcher {} cannot reach {}: {}", record_.settings.name, index,
                            receivers_text(record_.settings.receivers), cause);
             carry_out(pinning_->on_failed(index, cause, met, loop_.now()));
           },
       .on_met_copy =
           [this, index](const net::Identity& met, const Duration& ago) {
             if (!pinning_->pin_of(index)->has_copy && !pinning_->states()[index].met_copy_at)
               log::warning("gateway {}: dispatcher {} met {}, another copy of the pinned journal",
                            record_.settings.name, index, net::describe(met));
             carry_out(pinning_->on_met_copy(index, met, batches_in_doubt(), loop_.now(), ago));
           },
       .on_connected = [this, index](
                           const net::Identity& receiver, const Dispatcher::Report& report,
                           const Dispatcher::Found& found) { on_connected(index, receiver, report, found); },
       .on_report = [this, index](const Dispatcher::Report& report) { on_report(index, report); },
       .on_acknowledged = [this,
                           index](const Undelivered& undelivered) { on_acknowledged(index, undelivered); },
       .on_heartbeat = [this,
                        index](const std::string& waits_for) { outboxes_[index].waits_for = waits_for; },
       .on_lost =
           [this, index](const std::string& cause) {
             log::warning("gateway {}: dispatcher {} lost {}: {}", record_.settings.name, index,
                          net::describe(*pinning_->states()[index].receiver), cause);
             carry_out(pinning_->on_lost(index, cause, loop_.now()));
           }});
}

void Sender::perform(const Pinning::Disconnect& disconnect) {
  Outbox& outbox = outboxes_[disconnect.dispatcher];
  outbox.dispatcher->disconnect();
  mark_in_doubt(outbox);
  for (std::size_t i = 0; i < outbox.in_flight; ++i) outbox.waiting_bytes += outbox.messages[i].size;
  outbox.in_flight = 0;
  outbox.batches.clear();
  outbox.waits_for.clear();
}

void Sender::perform(const Pinning::StorePins& /*store*/) {
  record_.pins = pinning_->pins();
  context_.store(record_, pinning_lifetime_.guard([this] {
    pinning_->on_stored();
    dispatch_all();
  }));
}

void Sender::on_connected(std::size_t dispatcher, const net::Identity& receiver,
                          const Dispatcher::Report& report, const Dispatcher::Found& found) {
  if (dispatcher < record_.pins.size()) {
    const auto& pin = record_.pins[dispatcher];
    const std::string& name = record_.settings.name;
    log::info("gateway {}: dispatcher {} is pinned to {} at {}", name, dispatcher, net::describe(receiver),
              found.address.text());
    if (found.passed_copy)
      log::warning("gateway {}: another copy of the pinned journal answers at another of its addresses",
                   name);
    if (pin && pin->journal_id != receiver.journal_id)
      log::warning("gateway {}: left journal {}, so the batches in doubt may arrive at both", name,
                   pin->journal_id.text());
    const Pinning::DispatcherState& state = pinning_->states()[dispatcher];
    if (state.met_copy_at && state.dialled_any_copy)
      log::warning(
          "gateway {}: goes on with a copy of the pinned journal, which may lack acknowledged messages",
          name);
  }
  outboxes_[dispatcher].address = found.address;
  outboxes_[dispatcher].fingerprint_there = fingerprint_of(receiver);
  outboxes_[dispatcher].stored_there = report.stored;
  carry_out(pinning_->on_connected(dispatcher, receiver, loop_.now(), report.position, found.passed_copy));
  dispatch(dispatcher, true);
  context_.wake_backlog();
}

bool Sender::connected() const { return std::ranges::any_of(pinning_->states(), is_connected); }

void Sender::on_report(std::size_t dispatcher, const Dispatcher::Report& report) {
  if (report.stored) outboxes_[dispatcher].stored_there = report.stored;
  if (!report.position) return;
  pinning_->on_position(dispatcher, *report.position);
  record_.pins = pinning_->pins();
  if (position_timer_) return;
  position_timer_ = loop_.after(kPositionInterval, [this] {
    position_timer_.reset();
    context_.store(record_, nullptr);
  });
}

void Sender::on_acknowledged(std::size_t dispatcher, const Undelivered& undelivered) {
  Outbox& outbox = outboxes_[dispatcher];
  const std::size_t count = outbox.batches.front();
  outbox.batches.pop_front();
  for (std::size_t i = 0; i < count; ++i, outbox.messages.pop_front()) {
    held_bytes_ -= outbox.messages.front().size + kMessageOverhead;
    context_.remove_from_backlog(outbox.messages.front().sequence);
  }
  outbox.in_flight -= count;
  outbox.sent += count;
  outbox.waits_for.clear();
  sent_ += count;
  undelivered_.add(undelivered);
  dispatch(dispatcher);
  go_to_next_branch();
  context_.wake_backlog();
}

void Sender::dispatch(std::size_t dispatcher, bool lingered) {
  Outbox& outbox = outboxes_[dispatcher];
  const std::size_t batch_size = record_.settings.batch_size;
  while (!record_.paused && pinning_->may_send(dispatcher) && outbox.batches.size() < kMaxBatchesInFlight &&
         outbox.in_flight < outbox.messages.size() && hold_on_next(dispatcher) == Hold::kNone) {
    const bool full =
        outbox.messages.size() - outbox.in_flight >= batch_size || outbox.waiting_bytes >= kBatchBytes;
    if (!full && !lingered) {
      if (outbox.linger) return;
      outbox.linger = loop_.after(record_.settings.linger, [this, dispatcher] {
        outboxes_[dispatcher].linger.reset();
        dispatch(dispatcher, true);
      });
      return;
    }
    std::vector<OutgoingMessage> batch;
    std::size_t bytes = 0;
    while (outbox.in_flight < outbox.messages.size() && batch.size() < batch_size && bytes < kBatchBytes &&
           hold_on_next(dispatcher) == Hold::kNone) {
      if (!batch.empty() && outbox.messages[outbox.in_flight].size >= kBatchBytes) break;
      bytes += batch.emplace_back(outbox.messages[outbox.in_flight++]).size;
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
  const auto& states = pinning_->states();
  SenderStatus status{.reason = reason(), .sent = sent_, .undelivered = undelivered_};
  if (connected()) status.state = SenderState::kRunning;
  if (record_.paused) status.state = SenderState::kPaused;
  for (std::size_t i = 0; i < states.size(); ++i)
    status.dispatchers.push_back({states[i], outboxes_[i].sent, outboxes_[i].in_flight,
                                  is_connected(states[i]) ? outboxes_[i].address : std::nullopt});
  return status;
}

std::string Sender::reason_while_connected() const {
  const std::string& name = record_.settings.name;
  for (std::size_t i = 0; i < outboxes_.size(); ++i) {
    if (!outboxes_[i].waits_for.empty())
      return fmt::format("The receiver waits for {}.", outboxes_[i].waits_for);
    const Hold hold = hold_on_next(i);
    if (hold == Hold::kCouldRepeat) {
      return fmt::format(
          "The backlog has messages from before `baton journal detach`, and the receiver's Baton is too old "
          "to "
          "tell whether it has them. Upgrade it, or run `baton gateway repin {}` to send them all the same.",
          name);
    }
    if (hold == Hold::kCouldDrop) {
      return fmt::format(
          "The backlog has messages from another copy of the receiver's journal, which its older Baton would "
          "drop. Upgrade it, or run `baton journal detach` there and `baton gateway repin {}` here.",
          name);
    }
  }
  return "Every dispatcher is connected.";
}

std::string Sender::reason() const {
  const SenderSettings& settings = record_.settings;
  if (record_.paused) return fmt::format("It is paused until `baton gateway resume {}`.", settings.name);

  const auto& states = pinning_->states();
  const auto missing = std::ranges::find_if_not(states, is_connected);
  if (missing == states.end()) return reason_while_connected();

  const auto index = static_cast<std::size_t>(missing - states.begin());
  const bool leads = index < record_.pins.size();
  const std::optional<Address>& followed = outboxes_.front().address;
  const std::string receiver = !leads && followed ? followed->text() : receivers_text(settings.receivers);
  if (missing->problem.empty()) return fmt::format("Dispatcher {} is dialling {}.", index, receiver);
  if (leads && !record_.pins[index])
    return fmt::format("It cannot reach {}: {}.", receiver, missing->problem);
  if (!leads) {
    return fmt::format("Dispatcher {} has not reached the pinned member at {}, and keeps trying: {}.", index,
                       receiver, missing->problem);
  }
  if (missing->met_copy_at) {
    return fmt::format(
        "It looks for the live member of journal {} at {}: {}. A clone or a restored backup answers there. "
        "Take "
        "it off that address, or run `baton gateway repin {}` to send to it, with the batches in doubt.",
        record_.pins[index]->journal_id.text(), receiver, missing->problem, settings.name);
  }
  return fmt::format(
      "It looks for the live member of journal {} at {}: {}. If that journal is gone for good, run `baton "
      "gateway repin {}`.",
      record_.pins[index]->journal_id.text(), receiver, missing->problem, settings.name);
}

}  // namespace baton::gateway
