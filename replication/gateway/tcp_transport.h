#pragma once

#include <memory>
#include <optional>

#include "net/link_acceptor.h"
#include "replication/gateway/transport.h"

namespace baton::gateway {

// The Transport on real sockets, with a thread for each dispatcher.
class TcpTransport final : public Transport {
 public:
  // Takes `port`, if there is one, without listening, or throws an Error. `links` has the listener's TLS.
  TcpTransport(net::EventLoop& loop, const std::optional<Address>& port, net::LinkOptions links,
               std::shared_ptr<net::TlsContext> dialling_tls);

  [[nodiscard]] net::Identity identity() const override { return links_.identity(); }
  [[nodiscard]] bool has_secret() const override { return !links_.secrets->get().current.empty(); }
  bool listen(Accept accept) override;
  void stop_listening() override;
  std::unique_ptr<Dispatcher> make_dispatcher() override;

 private:
  net::EventLoop& loop_;
  const net::LinkOptions links_;
  const std::shared_ptr<net::TlsContext> dialling_tls_;
  std::optional<net::LinkAcceptor> acceptor_;
};

}  // namespace baton::gateway
