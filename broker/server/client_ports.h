#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "broker/access/source_limit.h"
#include "broker/server/certificates.h"
#include "net/event_loop.h"
#include "net/io_threads.h"
#include "net/stream.h"

namespace baton {

// The AMQP and Core ports. If they are one, it tells clients apart by their first bytes. It must
// outlive the streams that it hands out.
class ClientPorts {
 public:
  // `first_bytes` have been read from the stream already.
  using Accept = std::function<void(std::unique_ptr<net::Stream> stream, std::string_view first_bytes)>;

  // Binds the ports, or throws an Error.
  ClientPorts(net::EventLoop& loop, const config::Settings& settings, const Certificates& certificates);

  // Throws an Error.
  void listen(Accept amqp, Accept core);
  void stop_listening();

 private:
  // A connection to the shared port that has not said enough yet.
  struct Newcomer {
    std::unique_ptr<net::Stream> stream;
    std::string bytes;
    Handle counted;
    Handle timeout;
  };
  using Place = std::list<Newcomer>::iterator;

  void greet(std::unique_ptr<net::Stream> stream);
  void on_bytes(Place place, std::string_view bytes);

  net::EventLoop& loop_;
  const config::Limits& limits_;
  const bool shared_;
  std::unique_ptr<net::IoThreads> io_threads_;  // Null if the loop does the clients' I/O itself.
  std::optional<net::Listener> amqp_listener_;
  std::optional<net::Listener> core_listener_;
  Accept amqp_;
  Accept core_;
  SourceLimit sources_;
  std::list<Newcomer> newcomers_;
};

}  // namespace baton
