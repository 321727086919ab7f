#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "base/scheduler.h"
#include "net/http.h"

namespace baton::admin {

// Server-sent events: each listener gets the member's standing at once, and then each change of it.
class EventStreams {
 public:
  static constexpr std::size_t kMaxStreams = 64;
  // For what changes without a call to publish(), such as the registry and a checkpoint's progress.
  static constexpr Duration kPoll = 250ms;
  static constexpr Duration kKeepAlive = 2s;

  EventStreams(Scheduler& loop, std::function<std::string()> standing)
      : loop_(loop), standing_(std::move(standing)) {}

  [[nodiscard]] bool full() const { return streams_.size() >= kMaxStreams; }
  // `still_allowed` is asked again and again, and ends the stream by answering false.
  void add(std::shared_ptr<net::HttpExchange> exchange, net::HttpHeaders headers,
           std::function<bool()> still_allowed);
  // Sends the standing if it has changed.
  void publish();

 private:
  struct Listener {
    std::shared_ptr<net::HttpExchange> exchange;
    std::function<bool()> still_allowed;
    Lifetime lifetime;
  };

  [[nodiscard]] std::string current_event() const;
  void send(const std::string& bytes);
  void poll();

  Scheduler& loop_;
  const std::function<std::string()> standing_;
  std::list<Listener> streams_;
  std::string last_event_;
  Instant last_sent_;
  Handle timer_;
};

}  // namespace baton::admin
