#pragma once

#include <memory>
#include <string>

#include "base/scheduler.h"

namespace baton::net {

class EventLoop;

// "connection refused": an errno value as a phrase.
std::string describe_errno(int error);

// Owns a non-blocking file descriptor, and tells when it is ready. Its user does the reading and writing, so
// an idle connection needs no buffer. A task runs even if the descriptor is closed while it waits.
class Descriptor {
 public:
  // Owns `fd`, and closes it if it throws. Throws an Error if the loop cannot watch it.
  Descriptor(EventLoop& loop, int fd);
  ~Descriptor();

  // Negative once closed.
  [[nodiscard]] int fd() const { return fd_; }
  void when_readable(Task task);
  void when_writable(Task task);
  void close();

 private:
  struct Watched;
  std::unique_ptr<Watched> watched_;
  int fd_;
};

}  // namespace baton::net
