#include "replication/probe.h"

#include <fmt/core.h>

#include <utility>

namespace baton {
namespace {

// Dials, sends one message, and waits for one answer.
template <typename Answer>
class Exchange {
 public:
  // The result has a link exactly if there is an answer.
  using Finished = std::function<void(net::DialResult, Answer)>;

  Exchange(Scheduler& loop, net::Dialer& dialer, const Address& address, const net::Expectation& expected,
           Duration timeout, const message::Message& question, Finished finished)
      : finished_(std::move(finished)),
        deadline_(loop.after(timeout,
                             [this, timeout] {
                               fail(net::DialFailure::kSilent, "no answer in " + format_duration(timeout));
                             })),
        dial_(dialer.dial(address, net::Purpose::kReplication, expected, timeout,
                          [this, frame = message::encode(question)](net::DialResult result) {
                            ask(std::move(result), frame);
                          })) {}

 private:
  void ask(net::DialResult result, const std::string& question) {
    if (!result.link) return finish(std::move(result), {});
    link_ = std::move(result.link);
    link_->send(question);
    link_->receive({[this](std::string_view frame) { on_frame(frame); },
                    [this](const std::string& cause) { fail(net::DialFailure::kUnreachable, cause); }});
  }

  void on_frame(std::string_view frame) {
    const auto decoded = message::decode(frame);
    const auto* answer = decoded ? std::get_if<Answer>(&*decoded) : nullptr;
    if (answer == nullptr) return fail(net::DialFailure::kRejected, "its answer is malformed");
    link_->receive({[](std::string_view) {}, [](const std::string&) {}});
    finish({std::move(link_)}, *answer);
  }

  void fail(net::DialFailure failure, std::string cause) { finish({nullptr, failure, std::move(cause)}, {}); }

  void finish(net::DialResult result, Answer answer) {
    dial_.reset();
    deadline_.reset();
    link_.reset();
    std::exchange(finished_, nullptr)(std::move(result), std::move(answer));
  }

  Finished finished_;
  Handle deadline_;
  Handle dial_;
  std::unique_ptr<net::Link> link_;
};

}  // namespace

Handle probe(Scheduler& loop, net::Dialer& dialer, const Address& address, const net::Expectation& expected,
             Duration timeout, std::function<void(ProbeAnswer, std::unique_ptr<net::Link>)> done) {
  const auto finished = [done = std::move(done)](net::DialResult result, message::PeerStatus status) {
    if (!result.link) return done({.failure = result.failure, .cause = std::move(result.cause)}, nullptr);
    ProbeAnswer answer{.status = std::move(status),
                       .name = result.link->peer().name,
                       .highest_level = result.link->peer().highest_level};
    done(std::move(answer), std::move(result.link));
  };
  return std::make_shared<Exchange<message::PeerStatus>>(loop, dialer, address, expected, timeout,
                                                         message::Ask{}, finished);
}

Handle request(Scheduler& loop, net::Dialer& dialer, const Address& address, const net::Expectation& expected,
               Duration timeout, const message::SiteRequest& what,
               std::function<void(message::SiteReply)> done) {
  const auto finished = [address, done = std::move(done)](net::DialResult result, message::SiteReply reply) {
    if (!result.link) {
      reply.changed = true;
      reply.error =
          fmt::format("the outcome is unknown, because {} did not answer ({}). See `baton site status`",
                      address.text(), result.cause);
    }
    done(std::move(reply));
  };
  return std::make_shared<Exchange<message::SiteReply>>(loop, dialer, address, expected, timeout, what,
                                                        finished);
}

}  // namespace baton
