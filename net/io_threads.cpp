#include "net/io_threads.h"

#include "base/worker.h"

namespace baton::net {

IoThreads::IoThreads(std::size_t count) : threads_(count) {}

EventLoop& IoThreads::next() { return threads_[turns_++ % threads_.size()].loop; }

IoThreads::Thread::Thread()
    : thread([this] {
        name_this_thread("client-io");
        loop.run();
      }) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only a failed allocation can throw here.
IoThreads::Thread::~Thread() {
  // Posted, so that the streams' last writes are done first.
  loop.post([this] { loop.stop(); });
  thread.join();
}

}  // namespace baton::net
