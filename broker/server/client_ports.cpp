#include "broker/server/client_ports.h"

#include <utility>

#include "broker/session/protocols.h"

namespace baton {

ClientPorts::ClientPorts(net::EventLoop& loop, const config::Settings& settings,
                         const Certificates& certificates)
    : loop_(loop),
      limits_(settings.broker.limits),
      shared_(settings.listen.core && settings.listen.core == settings.listen.amqp) {
  if (settings.io_threads > 0) io_threads_ = std::make_unique<net::IoThreads>(settings.io_threads);
  if (settings.listen.amqp)
    amqp_listener_.emplace(loop, *settings.listen.amqp, certificates.amqp_listener, io_threads_.get());
  if (settings.listen.core && !shared_)
    core_listener_.emplace(loop, *settings.listen.core, certificates.core_listener, io_threads_.get());
}

void ClientPorts::listen(Accept amqp, Accept core) {
  amqp_ = std::move(amqp);
  core_ = std::move(core);
  if (amqp_listener_) {
    amqp_listener_->listen([this](std::unique_ptr<net::Stream> stream) {
      shared_ ? greet(std::move(stream)) : amqp_(std::move(stream), {});
    });
  }
  if (core_listener_)
    core_listener_->listen([this](std::unique_ptr<net::Stream> stream) { core_(std::move(stream), {}); });
}

void ClientPorts::stop_listening() {
  if (amqp_listener_) amqp_listener_->stop_listening();
  if (core_listener_) core_listener_->stop_listening();
  newcomers_.clear();
}

void ClientPorts::greet(std::unique_ptr<net::Stream> stream) {
  // Enough for all clients to come back at once after a failover, each in a TLS handshake.
  constexpr std::size_t kMaxNewcomers = 1024;
  if (newcomers_.size() >= kMaxNewcomers) sources_.evict_one();
  const auto place = newcomers_.insert(newcomers_.end(), {std::move(stream)});
  const Task drop = [this, place] { newcomers_.erase(place); };
  place->counted = sources_.add(source_of(place->stream->remote()), drop);
  place->timeout = loop_.after(limits_.handshake_timeout, drop);
  place->stream->receive({.on_bytes = [this, place](std::string_view bytes) { on_bytes(place, bytes); },
                          .on_closed = [drop](const std::string& /*cause*/) { drop(); }});
}

// AMQP gets all that is not Core, since it can tell a client which protocol it expected.
void ClientPorts::on_bytes(Place place, std::string_view bytes) {
  const std::string first = place->bytes.append(bytes);
  if (first.size() < session::kCoreGreeting.size() && session::kCoreGreeting.starts_with(first)) return;
  std::unique_ptr<net::Stream> stream = std::move(place->stream);
  newcomers_.erase(place);
  (first.starts_with(session::kCoreGreeting) ? core_ : amqp_)(std::move(stream), first);
}

}  // namespace baton
