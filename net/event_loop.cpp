#include "net/event_loop.h"

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <utility>

namespace baton::net {
namespace {

struct Timer {
  boost::asio::steady_timer timer;
  Task task;
};

struct SignalWatch {
  boost::asio::signal_set signals;
  std::function<void(int)> handler;

  SignalWatch(boost::asio::io_context& context, std::function<void(int)> on_signal)
      : signals(context), handler(std::move(on_signal)) {}
};

void await_signal(const std::shared_ptr<SignalWatch>& watch) {
  watch->signals.async_wait(
      [weak = std::weak_ptr(watch)](const boost::system::error_code& error, int signal) {
        const auto alive = weak.lock();
        if (error || !alive) return;
        await_signal(alive);
        alive->handler(signal);
      });
}

}  // namespace

EventLoop::EventLoop() : context_(std::make_unique<boost::asio::io_context>()) {
  // Asio opens its descriptors on first use, when there may be none left.
  const boost::asio::steady_timer first_use(*context_);
  // Being idle must not end the loop.
  context_->get_executor().on_work_started();
}

EventLoop::~EventLoop() = default;

void EventLoop::run() {
  context_->run();
  context_->restart();
}

bool EventLoop::run_until(const std::function<bool()>& done, Duration limit) {
  // What `done` looks at may be changed by another thread or process, without a handler running here.
  constexpr auto kPollInterval = 10ms;
  const Instant deadline = now() + limit;
  while (!done()) {
    if (now() >= deadline) return false;
    context_->run_one_until(std::min(deadline, now() + kPollInterval));
    if (context_->stopped()) {
      context_->restart();
      return done();
    }
  }
  return true;
}

void EventLoop::stop() { context_->stop(); }

Handle EventLoop::on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) {
  auto watch = std::make_shared<SignalWatch>(*context_, std::move(handler));
  for (const int signal : signals) watch->signals.add(signal);
  await_signal(watch);
  return watch;
}

void EventLoop::post(Task task) { boost::asio::post(*context_, std::move(task)); }

Handle EventLoop::after(Duration delay, Task task) {
  constexpr Duration kLongestDelay = std::chrono::years{100};  // More would overflow the clock.
  auto timer = std::make_shared<Timer>(
      Timer{boost::asio::steady_timer(*context_, std::clamp(delay, Duration::zero(), kLongestDelay)),
            std::move(task)});
  timer->timer.async_wait([weak = std::weak_ptr(timer)](const boost::system::error_code& error) {
    const auto alive = weak.lock();
    if (!error && alive) std::exchange(alive->task, {})();
  });
  return timer;
}

}  // namespace baton::net
