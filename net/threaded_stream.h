#pragma once

#include <memory>

#include "base/scheduler.h"
#include "net/stream.h"

namespace baton::net {

// Lets `loop` use a stream that was made on `io_loop`, which another thread runs. The stream must not have
// been used yet. It is read up to 64 KiB ahead of the handlers, and all that is written counts as queued
// until that thread has sent it.
std::unique_ptr<Stream> make_threaded_stream(Scheduler& loop, Scheduler& io_loop,
                                             std::unique_ptr<Stream> stream);

}  // namespace baton::net
