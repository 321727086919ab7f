#pragma once

#include <memory>

#include "net/descriptor.h"
#include "net/stream.h"

namespace baton::net {

// A stream on a connected socket.
std::unique_ptr<Stream> make_tcp_stream(EventLoop& loop, std::unique_ptr<Descriptor> socket, Address remote);

}  // namespace baton::net
