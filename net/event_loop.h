#pragma once

#include <initializer_list>
#include <memory>

#include "base/scheduler.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace baton::net {

// One Asio loop, run by one thread. It must outlive the handles, streams and listeners made on it.
class EventLoop final : public Scheduler {
 public:
  EventLoop();
  ~EventLoop() override;

  // Runs until stop(), and may then be run again.
  void run();
  // Runs until `done` holds, checking after each handler and every 10 ms. False if `limit` passed, or
  // stop() was called, first.
  bool run_until(const std::function<bool()>& done, Duration limit);
  // From any thread.
  void stop();

  [[nodiscard]] Handle on_signals(std::initializer_list<int> signals, std::function<void(int)> handler);

  [[nodiscard]] Instant now() const override { return std::chrono::steady_clock::now(); }
  [[nodiscard]] WallTime wall_time() const override { return wall_now(); }
  void post(Task task) override;
  [[nodiscard]] Handle after(Duration delay, Task task) override;

  // For the adapters in this folder.
  boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

}  // namespace baton::net
