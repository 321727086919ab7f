#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "base/scheduler.h"
#include "net/http.h"

namespace baton::admin {

// Server-sent events: each listener gets the member's status at once, and again whenever it changes.
class EventStreams {
 public:
  static constexpr std::size_t kMaxStreams = 64;
  // The status is also polled, since some of it changes without a call to publish(): the registry, for
  // example, and a checkpoint's progress.
  static constexpr Duration kPoll = 250ms;
  static constexpr Duration kKeepAlive = 2s;

  EventStreams(Scheduler& loop, std::function<std::string()> status_event)
      : loop_(loop), status_event_(std::move(status_event)) {}

  [[nodiscard]] bool full() const { return streams_.size() >= kMaxStreams; }
  // `still_allowed` is called at every poll. The stream ends when it returns false.
  void add(std::shared_ptr<net::HttpExchange> exchange, net::HttpHeaders headers,
           std::function<bool()> still_allowed);
  // Sends the status if it has changed.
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
  const std::function<std::string()> status_event_;
  std::list<Listener> streams_;
  std::string last_event_;
  Instant last_sent_;
  Handle timer_;
};

}  // namespace baton::admin
