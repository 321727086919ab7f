#include "net/link_dialer.h"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "base/repeat_filter.h"
#include "net/connector.h"
#include "net/event_loop.h"
#include "net/handshake.h"
#include "net/stream_link.h"
#include "net/tls_stream.h"

namespace baton::net {
namespace {

// With several addresses, the failure that tells an operator most is the one reported.
int weight_of(DialFailure failure) {
  switch (failure) {
    case DialFailure::kUnreachable:
      return 0;
    case DialFailure::kSilent:
      return 1;
    case DialFailure::kWrongPeer:
      return 2;
    case DialFailure::kRejected:
      return 3;
  }
  return 0;
}

}  // namespace

struct LinkDialer::Shared {
  EventLoop& loop;
  LinkOptions options;
  RepeatFilter warnings;
};

class LinkDialer::Dial {
 public:
  Dial(std::shared_ptr<Shared> shared, Address address, Purpose purpose, Expectation expected,
       Duration timeout, std::function<void(DialResult)> done)
      : shared_(std::move(shared)),
        address_(std::move(address)),
        purpose_(purpose),
        expected_(std::move(expected)),
        done_(std::move(done)) {
    search_ = search_addresses(
        shared_->loop, address_, timeout,
        {.attempt = [this](const Endpoint& endpoint,
                           Task failed) { return start(endpoint, std::move(failed)); },
         .gave_up =
             [this](const std::string& cause, bool timed_out) {
               if (!cause.empty())
                 note({.failure = timed_out ? DialFailure::kSilent : DialFailure::kUnreachable,
                       .cause = cause});
               finish(std::move(failure_));
             }});
  }

 private:
  struct Attempt {
    Endpoint endpoint;
    DialHandshake handshake;
    Task failed;
    Handle connecting;
    std::unique_ptr<StreamLink> link;
  };

  Handle start(const Endpoint& endpoint, Task failed) {
    const LinkOptions& options = shared_->options;
    auto attempt = std::make_shared<Attempt>(
        Attempt{endpoint, DialHandshake(options.identity(), options.secrets->get(), purpose_, expected_),
                std::move(failed)});
    connect(*attempt);
    return attempt;
  }

  void connect(Attempt& attempt) {
    attempt.connecting = connect_endpoint(
        shared_->loop, attempt.endpoint, address_.host, shared_->options.tls,
        [this, &attempt](ConnectResult result) { on_connected(attempt, std::move(result)); });
  }

  void try_current_secret(Attempt& attempt) {
    const LinkOptions& options = shared_->options;
    attempt.link.reset();
    attempt.handshake =
        DialHandshake(options.identity(), options.secrets->get().current, purpose_, expected_);
    connect(attempt);
  }

  void on_connected(Attempt& attempt, ConnectResult result) {
    if (!result.stream) return on_closed(attempt, result.cause);
    attempt.link = std::make_unique<StreamLink>(shared_->loop, std::move(result.stream));
    attempt.link->receive(
        {.on_frame = [this, &attempt](std::string_view frame) { on_frame(attempt, frame); },
         .on_closed = [this, &attempt](const std::string& cause) { on_closed(attempt, cause); }});
    attempt.link->send(attempt.handshake.hello());
  }

  void on_closed(Attempt& attempt, const std::string& cause) {
    if (attempt.link && attempt.link->overrun())
      return fail(attempt, DialFailure::kRejected,
                  "the other end does not speak Baton's link protocol, or needs TLS");
    fail(attempt, cause.starts_with(kTlsFailed) ? DialFailure::kRejected : DialFailure::kUnreachable, cause);
  }

  void on_frame(Attempt& attempt, std::string_view frame) {
    HandshakeStep step = attempt.handshake.on_frame(frame);
    switch (step.outcome) {
      case HandshakeStep::Outcome::kGoOn:
        return attempt.link->send(std::move(step.reply));
      case HandshakeStep::Outcome::kAccepted:
        attempt.link->authenticate(*attempt.handshake.peer());
        return finish({.link = std::move(attempt.link), .by_old_secret = attempt.handshake.by_old_secret()});
      case HandshakeStep::Outcome::kTryOtherSecret:
        return try_current_secret(attempt);
      case HandshakeStep::Outcome::kWrongPeer:
        return fail(attempt, DialFailure::kWrongPeer, step.cause);
      case HandshakeStep::Outcome::kRejected:
        return fail(attempt, DialFailure::kRejected, step.cause);
    }
  }

  void fail(Attempt& attempt, DialFailure failure, const std::string& cause) {
    const bool wrong_peer = failure == DialFailure::kWrongPeer;
    const auto& peer = attempt.handshake.peer();
    if (failure != DialFailure::kUnreachable) {
      const Address remote = attempt.endpoint.address();
      LinkCounters& counters = *shared_->options.counters;
      ++(wrong_peer ? counters.refused_identities : counters.refused_handshakes);
      shared_->warnings.warn(
          shared_->loop.now(),
          fmt::format("a {} link from {} to {}{}{} was refused: {}", name_of(purpose_),
                      describe(attempt.handshake.self()), peer && !wrong_peer ? describe(*peer) + " at " : "",
                      address_.text(), remote == address_ ? "" : " (" + remote.host + ")", cause));
    }
    note({.failure = failure, .cause = cause, .met = wrong_peer ? peer : std::nullopt});
    std::exchange(attempt.failed, {})();
  }

  void note(DialResult result) {
    if (weight_of(result.failure) >= weight_of(failure_.failure)) failure_ = std::move(result);
  }

  void finish(DialResult result) {
    search_.reset();
    std::exchange(done_, {})(std::move(result));
  }

  const std::shared_ptr<Shared> shared_;
  const Address address_;
  const Purpose purpose_;
  const Expectation expected_;
  std::function<void(DialResult)> done_;
  DialResult failure_;
  Handle search_;
};

LinkDialer::LinkDialer(EventLoop& loop, LinkOptions options)
    : shared_(std::make_shared<Shared>(Shared{loop, std::move(options)})) {}

Handle LinkDialer::dial(const Address& address, Purpose purpose, const Expectation& expected,
                        Duration timeout, std::function<void(DialResult)> done) {
  return std::make_shared<Dial>(shared_, address, purpose, expected, timeout, std::move(done));
}

}  // namespace baton::net
