#include "net/link_acceptor.h"

#include <fmt/core.h>

#include <list>
#include <utility>

#include "base/repeat_filter.h"
#include "net/event_loop.h"
#include "net/handshake.h"
#include "net/stream.h"
#include "net/stream_link.h"
#include "net/tls_stream.h"

namespace baton::net {

class LinkAcceptor::Impl {
 public:
  Impl(EventLoop& loop, const Address& address, LinkOptions options, std::vector<Purpose> purposes)
      : loop_(loop),
        options_(std::move(options)),
        purposes_(std::move(purposes)),
        listener_(loop, address, options_.tls) {}

  void listen(Accept accept) {
    accept_ = std::move(accept);
    listener_.listen([this](std::unique_ptr<Stream> stream) { start(std::move(stream)); },
                     Listener::Serves::kOperatorsAndPeers);
  }

  void stop_listening() {
    listener_.stop_listening();
    callers_.clear();
  }

  [[nodiscard]] const Address& address() const { return listener_.address(); }

 private:
  struct Caller {
    std::unique_ptr<StreamLink> link;
    std::optional<AcceptHandshake> handshake;  // From its first frame on.
    Handle deadline;
  };
  using Position = std::list<Caller>::iterator;

  void start(std::unique_ptr<Stream> stream) {
    if (callers_.size() == kMaxHandshakes) refuse(callers_.begin(), "too many handshakes are under way");
    const auto caller = callers_.emplace(callers_.end());
    caller->link = std::make_unique<StreamLink>(loop_, std::move(stream));
    caller->link->receive(
        {.on_frame = [this, caller](std::string_view frame) { on_frame(caller, frame); },
         .on_closed = [this, caller](const std::string& cause) { on_closed(caller, cause); }});
    caller->deadline = loop_.after(kHandshakeTimeout, [this, caller] {
      refuse(caller, "no handshake within " + format_duration(kHandshakeTimeout));
    });
  }

  void on_frame(Position caller, std::string_view frame) {
    if (!caller->handshake)
      caller->handshake.emplace(options_.identity(), options_.secrets->get(), purposes_);
    HandshakeStep step = caller->handshake->on_frame(frame);
    caller->link->send(std::move(step.reply));
    if (step.outcome == HandshakeStep::Outcome::kGoOn) return;
    if (step.outcome != HandshakeStep::Outcome::kAccepted)
      return refuse(caller, step.cause, step.outcome == HandshakeStep::Outcome::kWrongPeer);

    auto link = std::move(caller->link);
    link->authenticate(*caller->handshake->peer());
    const Purpose purpose = caller->handshake->purpose();
    callers_.erase(caller);
    const Accept accept = accept_;  // It may destroy us.
    accept(std::move(link), purpose);
  }

  void on_closed(Position caller, const std::string& cause) {
    if (caller->link->overrun()) {
      caller->link->send("no TLS here");  // Makes a TLS dialler fail for that, rather than take us for dead.
      return refuse(caller, "it does not speak Baton's link protocol, or uses TLS where this port does not");
    }
    if (cause.starts_with(kTlsFailed)) ++options_.counters->refused_handshakes;  // The listener logs it.
    callers_.erase(caller);  // Load balancers check a port by connecting and leaving.
  }

  // A dialler sends nothing while it waits for our answer, so closing at once does not discard that.
  void refuse(Position caller, const std::string& cause, bool wrong_peer = false) {
    ++(wrong_peer ? options_.counters->refused_identities : options_.counters->refused_handshakes);
    const bool named = caller->handshake && caller->handshake->peer();
    warnings_.warn(
        loop_.now(),
        fmt::format("refused a link from {}{} to {}: {}",
                    named ? describe(*caller->handshake->peer()) + " at " : "", caller->link->remote().host,
                    named && !wrong_peer ? describe(caller->handshake->self()) : address().text(), cause));
    callers_.erase(caller);
  }

  EventLoop& loop_;
  const LinkOptions options_;
  const std::vector<Purpose> purposes_;
  Listener listener_;
  Accept accept_;
  std::list<Caller> callers_;  // Oldest first.
  RepeatFilter warnings_;
};

LinkAcceptor::LinkAcceptor(EventLoop& loop, const Address& address, LinkOptions options,
                           std::vector<Purpose> purposes)
    : impl_(std::make_unique<Impl>(loop, address, std::move(options), std::move(purposes))) {}

LinkAcceptor::~LinkAcceptor() = default;

void LinkAcceptor::listen(Accept accept) { impl_->listen(std::move(accept)); }
void LinkAcceptor::stop_listening() { impl_->stop_listening(); }
const Address& LinkAcceptor::address() const { return impl_->address(); }

}  // namespace baton::net
