#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/scheduler.h"
#include "net/stream.h"

namespace baton::net {

// Starts the cause of every close that TLS itself brought about.
inline constexpr std::string_view kTlsFailed = "TLS failed: ";

// The server's side. Its handshake starts with receive(). `on_failed` is told why that failed, unless the
// client left without sending anything, as a load balancer's check does. It must not destroy the stream.
std::unique_ptr<Stream> accept_tls(Scheduler& loop, std::unique_ptr<Stream> transport,
                                   const TlsContext& context,
                                   std::function<void(std::string_view)> on_failed);

// The client's side, which checks that the certificate is for `host`. `done` is called when the handshake has
// ended, with the cause if it failed.
std::unique_ptr<Stream> connect_tls(Scheduler& loop, std::unique_ptr<Stream> transport,
                                    const TlsContext& context, const std::string& host,
                                    std::function<void(const std::string&)> done);

}  // namespace baton::net
