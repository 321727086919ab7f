#pragma once

#include <functional>
#include <string>
#include <utility>

#include "journal/log.h"

namespace baton {

// An operator's command that is done only once the member has reached another state.
class Awaited {
 public:
  explicit Awaited(Scheduler& loop) : loop_(loop) {}
  ~Awaited() { end("this member left the group before the outcome was known; see `baton status`"); }

  // After `timeout` it ends with the error that `overdue` returns.
  void begin(Done done, Duration timeout, std::function<std::string()> overdue) {
    end("a later command has replaced this one");
    done_ = std::move(done);
    timeout_ = timeout;
    overdue_ = std::move(overdue);
    renew_deadline();
  }

  void drop_deadline() { deadline_.reset(); }
  void renew_deadline() {
    if (done_) deadline_ = loop_.after(timeout_, [this] { end(overdue_()); });
  }

  // Forgets the command without an answer. Returns whether one waited.
  bool cancel() {
    deadline_.reset();
    return std::exchange(done_, nullptr) != nullptr;
  }

  // Does nothing unless a command waits.
  void end(const std::string& error) {
    if (done_) loop_.post([done = std::exchange(done_, nullptr), error] { done(error); });
    deadline_.reset();
  }

  [[nodiscard]] bool waiting() const { return done_ != nullptr; }

 private:
  Scheduler& loop_;
  Done done_;
  Duration timeout_{};
  std::function<std::string()> overdue_;
  Handle deadline_;
};

}  // namespace baton
