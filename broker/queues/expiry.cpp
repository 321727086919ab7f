#include "broker/queues/expiry.h"

#include <algorithm>

#include "broker/queues/queue.h"

namespace baton::queues {
namespace {

constexpr Duration kShortestRest = 250ms;
constexpr int kRestPerSweepTime = 10;
// The wall clock may be set while a timer runs.
constexpr Duration kLongestExpirySleep = 60s;

}  // namespace

Expiry::Expiry(Context& context, Sweeps& sweeps, Queue& queue, std::optional<WallTime> first)
    : context_(context), sweeps_(sweeps), queue_(queue), first_(first) {
  plan();
}

void Expiry::expect(WallTime time) {
  first_seen_ = std::min(first_seen_.value_or(time), time);
  if (first_ && *first_ <= time) return;
  first_ = time;
  plan();
}

void Expiry::plan() {
  if (sweeping_ || !first_) return;
  const Duration wait =
      std::max(*first_ - context_.loop.wall_time(), elapsed(context_.loop.now(), rest_until_));
  timer_ = context_.loop.after(std::clamp(wait, 0ms, kLongestExpirySleep), [this] {
    if (*first_ > context_.loop.wall_time()) return plan();
    // Thousands of queues may be due at the same moment.
    sweeping_ = true;
    context_.slicer.post(lifetime_.guard([this] { sweep(); }));
  });
}

void Expiry::sweep() {
  if (queue_.definition().deleted) return;
  first_seen_.reset();
  // The distributor removes expired messages before it asks the filter. The filter only notes when the
  // others expire, and picks none.
  const auto note = [this](const Message& message, std::uint32_t /*failed_deliveries*/) {
    if (const auto time = queue_.expiry_of(message)) expect(*time);
    return false;
  };
  sweeps_.start(
      queue_.distributor(),
      {.filter = note,
       .browse = true,
       .need = Need::kHeads,
       .without_room = WithoutRoom::kWaitForDead,
       .done = lifetime_.guard([this, began = context_.loop.now()](std::uint64_t) { finish_sweep(began); })});
}

void Expiry::finish_sweep(Instant began) {
  for (const auto& [number, subqueue] : queue_.subqueues()) {
    subqueue.held().for_each([this](std::uint64_t /*sequence*/, const Held& held) {
      if (held.expires_at) expect(*held.expires_at);
    });
  }
  first_ = first_seen_;
  sweeping_ = false;
  const Instant now = context_.loop.now();
  rest_until_ = now + std::max(kShortestRest, kRestPerSweepTime * elapsed(began, now));
  plan();
}

}  // namespace baton::queues
