#pragma once

#include <cstddef>
#include <deque>
#include <thread>

#include "net/event_loop.h"

namespace baton::net {

// Threads that read and write sockets, and do their TLS, so that the loop which uses the streams need not.
// It must outlive those streams.
class IoThreads {
 public:
  // `count` is at least 1.
  explicit IoThreads(std::size_t count);

  // The loop of each thread in turn.
  [[nodiscard]] EventLoop& next();

 private:
  struct Thread {
    Thread();
    ~Thread();

    EventLoop loop;
    std::thread thread;
  };

  std::deque<Thread> threads_;
  std::size_t turns_ = 0;
};

}  // namespace baton::net
