#include "broker/queues/context.h"

#include <memory>
#include <utility>

#include "base/text.h"
#include "broker/message/address.h"
#include "broker/message/refused.h"

namespace baton::queues {
namespace {

// An estimate for the parsed form, which has a node for every few characters.
std::uint64_t selector_bytes(const std::string& selector) { return 256 + 80 * selector.size(); }

}  // namespace

Context::Context(Scheduler& event_loop, Store& store, config::BrokerSettings broker_settings,
                 SelectorCompiler compiler)
    : loop(event_loop),
      settings(std::move(broker_settings)),
      compile(std::move(compiler)),
      batcher(loop, store, [this] { on_progress(); }),
      disk(loop, slicer, store, batcher, settings.limits.min_free_disk, [this] { on_periodic_check(); }),
      disk_reader(loop, store.tables(), memory, [this] { drop_cached_messages(); }) {}

void Context::on_progress() {
  progress_waiters.wake();
  if (std::exchange(room_changed, false)) room_waiters.wake();
}

void Context::look_for_stall() {
  constexpr Duration kStall = 250ms;
  const auto first = batcher.first_unconfirmed();
  if (!first || std::exchange(awaited_, first) != first) awaited_since_ = loop.now();
  if (elapsed(awaited_since_, loop.now()) >= kStall) stalled_at = loop.now();
}

void Context::on_periodic_check() {
  look_for_stall();
  drop_cached_messages();
  const bool was_paused = duplicates.pauses_producers();
  duplicates.trim();
  if (was_paused && !duplicates.pauses_producers()) progress_waiters.wake();
  if (!was_paused && duplicates.pauses_producers()) {
    warnings.warn(loop.now(),
                  "Producers are paused: the duplicate IDs in use take over a quarter of limits.max_memory. "
                  "Raise that, or lower queues.duplicate_window");
  }
  // Even if nothing has changed, so that the tasks of producers that have left do not pile up.
  room_waiters.wake();
}

void Context::drop_cached_messages() {
  body_reader.drop_latest();
  cache.trim();
}

Filter Context::filter_for(const std::string& selector) {
  if (selector.empty()) return nullptr;
  try {
    return
        [filter = compile(selector),
         charge = std::make_shared<MemoryQuota::Charge>(definitions_quota, selector_bytes(selector))](
            const Message& message, std::uint32_t failures) { return !filter || filter(message, failures); };
  } catch (const Error& error) {
    throw Refused(Refused::Why::kInvalid, "{}", error.what());
  }
}

Filter Context::filter_within_quota(const std::string& selector) {
  Filter filter = filter_for(selector);
  if (filter) check_definitions_quota(0);
  return filter;
}

void Context::check_definitions_quota(std::uint64_t bytes) const {
  if (definitions_quota.has_room(bytes)) return;
  throw Refused(Refused::Why::kLimit,
                "queues, topics and selectors may take {} of memory, an eighth of limits.max_memory",
                format_bytes(definitions_quota.limit()));
}

bool Context::pin_duplicate_ids(const Message& message, Duplicates::Pins& pins, const Task& then) {
  if (message.duplicate_id.empty()) return true;
  const std::string_view address = split_name(message.address).address;
  const auto resume = [this, then] {
    --commits_waiting;
    then();
  };
  if (!duplicates.prepare(address, resume)) {
    ++commits_waiting;
    return false;
  }
  duplicates.pin(address, pins);
  return true;
}

void Context::reserve_until_commit(std::uint64_t bytes) {
  auto reservation = batch_reservation_.lock();
  if (std::exchange(reserved_for_, batcher.open()) != batcher.open() || !reservation) {
    reservation = std::make_shared<Reservation>(memory.reserve(0));
    batch_reservation_ = reservation;
    batcher.after_commit([reservation] {});
  }
  reservation->resize(reservation->bytes() + bytes);
}

}  // namespace baton::queues
