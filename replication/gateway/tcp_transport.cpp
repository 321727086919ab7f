#include "replication/gateway/tcp_transport.h"

#include <stdexcept>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/worker.h"
#include "net/event_loop.h"
#include "net/link_dialer.h"
#include "replication/gateway/dispatcher_proxy.h"

namespace baton::gateway {
namespace {

// A thread with its own event loop and dialer. It never blocks, so it stops promptly whatever the other site
// does.
class SocketThread final : public DispatcherThread {
 public:
  explicit SocketThread(net::LinkOptions options)
      : dialer_(loop_, std::move(options)), thread_([this] {
          name_this_thread("dispatcher");
          loop_.run();
        }) {}

  ~SocketThread() override {
    loop_.stop();
    thread_.join();
  }

  Scheduler& loop() override { return loop_; }
  Dispatcher& dispatcher() override { return dispatcher_; }

 private:
  net::EventLoop loop_;
  net::LinkDialer dialer_;
  LinkDispatcher dispatcher_{loop_, dialer_};
  std::thread thread_;
};

}  // namespace

TcpTransport::TcpTransport(net::EventLoop& loop, const std::optional<Address>& port, net::LinkOptions links,
                           std::shared_ptr<net::TlsContext> dialling_tls)
    : loop_(loop), links_(std::move(links)), dialling_tls_(std::move(dialling_tls)) {
  if (port) acceptor_.emplace(loop, *port, links_, std::vector{net::Purpose::kGateway});
}

bool TcpTransport::listen(Accept accept) {
  if (!acceptor_) return false;
  acceptor_->listen([accept = std::move(accept)](std::unique_ptr<net::Link> link, net::Purpose /*purpose*/) {
    accept(std::move(link));
  });
  return true;
}

void TcpTransport::stop_listening() {
  if (acceptor_) acceptor_->stop_listening();
}

std::unique_ptr<Dispatcher> TcpTransport::make_dispatcher() {
  net::LinkOptions dialling = links_;
  // The thread needs its own copy of the identity, which does not change while this member serves.
  dialling.identity = [copy = identity()] { return copy; };
  dialling.tls = dialling_tls_;
  try {
    return std::make_unique<DispatcherProxy>(loop_, std::make_unique<SocketThread>(std::move(dialling)));
  } catch (const std::runtime_error& error) {
    throw Error("cannot start a dispatcher thread: {}", error.what());
  }
}

}  // namespace baton::gateway
