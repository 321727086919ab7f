#include "replication/probe.h"

#include <utility>

namespace baton {
namespace {

struct Probe {
  std::function<void(ProbeAnswer, std::unique_ptr<net::Link>)> done;
  Handle dial;
  Handle deadline;
  std::unique_ptr<net::Link> link;

  void finish(ProbeAnswer answer) {
    dial.reset();
    deadline.reset();
    if (!answer.status) link.reset();
    std::exchange(done, nullptr)(std::move(answer), std::move(link));
  }

  void fail(net::DialFailure failure, std::string cause) {
    finish({.failure = failure, .cause = std::move(cause)});
  }

  void ask(net::DialResult result) {
    if (!result.link) return fail(result.failure, std::move(result.cause));
    link = std::move(result.link);
    link->send(message::encode(message::Ask{}));
    link->receive({[this](std::string_view frame) { on_frame(frame); },
                   [this](const std::string& cause) { fail(net::DialFailure::kUnreachable, cause); }});
  }

  void on_frame(std::string_view frame) {
    const auto decoded = message::decode(frame);
    const auto* status = decoded ? std::get_if<message::PeerStatus>(&*decoded) : nullptr;
    if (status == nullptr) return fail(net::DialFailure::kRejected, "its answer is malformed");
    link->receive({[](std::string_view) {}, [](const std::string&) {}});
    finish({.status = *status, .name = link->peer().name, .highest_level = link->peer().highest_level});
  }
};

}  // namespace

Handle probe(Scheduler& loop, net::Dialer& dialer, const Address& address, const net::Expectation& expected,
             Duration timeout, std::function<void(ProbeAnswer, std::unique_ptr<net::Link>)> done) {
  auto handle = std::make_shared<Probe>();
  Probe* self = handle.get();
  self->done = std::move(done);
  self->deadline = loop.after(timeout, [self, timeout] {
    self->fail(net::DialFailure::kSilent, "no answer in " + format_duration(timeout));
  });
  self->dial = dialer.dial(address, net::Purpose::kReplication, expected, timeout,
                           [self](net::DialResult result) { self->ask(std::move(result)); });
  return handle;
}

}  // namespace baton
