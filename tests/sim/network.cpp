#include "tests/sim/network.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <string>

namespace baton::sim {

// One end of a connection, with the frames on their way to it. An empty frame is the close.
struct Network::End {
  std::size_t member;
  std::size_t peer;
  std::shared_ptr<Process> process;
  Instant last_heard;
  std::deque<std::optional<std::string>> incoming;
  net::Link::Handlers handlers;
  bool carrying = false;
  bool closed = false;
};

class Network::SimulatedLink final : public net::Link {
 public:
  SimulatedLink(Network& network, std::shared_ptr<End> mine, std::shared_ptr<End> theirs, net::Identity peer)
      : network_(network), mine_(std::move(mine)), theirs_(std::move(theirs)), peer_(std::move(peer)) {}

  ~SimulatedLink() override {
    // A close with unread bytes is a reset, which may overtake what was sent.
    if (!mine_->closed && network_.world_.chance(30)) theirs_->incoming.clear();
    close();
  }

  void receive(Handlers handlers) override {
    mine_->handlers = std::move(handlers);
    network_.carry(mine_);
  }
  void send(std::string frame) override {
    if (mine_->closed) return;
    theirs_->incoming.emplace_back(std::move(frame));
    network_.carry(theirs_);
  }
  void finish() override { close(); }
  [[nodiscard]] const net::Identity& peer() const override { return peer_; }
  [[nodiscard]] Instant last_heard() const override { return mine_->last_heard; }

 private:
  void close() {
    if (std::exchange(mine_->closed, true)) return;
    theirs_->incoming.emplace_back();
    network_.carry(theirs_);
  }

  Network& network_;
  std::shared_ptr<End> mine_;
  std::shared_ptr<End> theirs_;
  net::Identity peer_;
};

class Network::SimulatedDialer final : public net::Dialer {
 public:
  SimulatedDialer(Network& network, std::size_t member) : network_(network), member_(member) {}

  Handle dial(const Address& address, net::Purpose /*purpose*/, const net::Expectation& expected,
              Duration timeout, std::function<void(net::DialResult)> done) override {
    auto handle = std::make_shared<std::function<void(net::DialResult)>>(std::move(done));
    const auto answer = [weak = std::weak_ptr(handle)](net::DialResult result) {
      if (const auto once = weak.lock(); once && *once) std::exchange(*once, nullptr)(std::move(result));
    };
    Process& process = *network_.hosts_.at(member_).process;
    process.at(process.now() + timeout,
               [answer] { answer({nullptr, net::DialFailure::kSilent, "timed out"}); });
    process.at(network_.world_.within(3ms),
               [&network = network_, from = member_, port = address.port, expected, answer] {
                 network.connect(from, port, expected, answer);
               });
    return handle;
  }

 private:
  Network& network_;
  std::size_t member_;
};

std::unique_ptr<net::Dialer> Network::dialer(std::size_t member) {
  return std::make_unique<SimulatedDialer>(*this, member);
}

bool Network::is_cut(std::size_t from, std::size_t to) const {
  const auto found = cuts_.find({from, to});
  return found != cuts_.end() && world_.now() < found->second;
}

// Its health checks lag, so it sometimes chooses a member that does not listen.
std::size_t Network::choose_behind(std::uint16_t port) {
  std::vector<std::size_t> members = balancers_.at(port);
  const auto listens = [this](std::size_t member) {
    return hosts_.contains(member) && host(member).accept_gateway;
  };
  if (world_.chance(70) && std::ranges::any_of(members, listens))
    std::erase_if(members, std::not_fn(listens));
  return members[world_.below(members.size())];
}

void Network::connect(std::size_t from, std::uint16_t port, const net::Expectation& expected,
                      const std::function<void(net::DialResult)>& done) {
  const bool gateway = balancers_.contains(port);
  const std::size_t to = gateway ? choose_behind(port) : port - 1U;
  if (is_cut(from, to) || is_cut(to, from)) return;
  if (!hosts_.contains(to) || (gateway && !host(to).accept_gateway))
    return done({nullptr, net::DialFailure::kUnreachable, "connection refused"});
  const Host& caller = host(from);
  const Host& callee = host(to);
  if (callee.process->frozen()) return;
  const net::Identity met = callee.identity();
  if (expected.member_id.value_or(met.member_id) != met.member_id ||
      expected.journal_id.value_or(met.journal_id) != met.journal_id) {
    return done({nullptr, net::DialFailure::kWrongPeer, "another member", met});
  }
  const auto near = std::make_shared<End>(End{from, to, caller.process, world_.now()});
  const auto far = std::make_shared<End>(End{to, from, callee.process, world_.now()});
  std::erase_if(ends_, [](const auto& end) { return end.expired(); });
  ends_.insert(ends_.end(), {near, far});
  (gateway ? callee.accept_gateway
           : callee.accept)(std::make_unique<SimulatedLink>(*this, far, near, caller.identity()));
  done({std::make_unique<SimulatedLink>(*this, near, far, met)});
}

void Network::carry(const std::shared_ptr<End>& to) {
  if (to->closed || to->incoming.empty() || !to->handlers.on_frame || std::exchange(to->carrying, true))
    return;
  const Instant arrival =
      is_cut(to->peer, to->member) ? world_.now() + 100ms : world_.within(world_.chance(2) ? 30ms : 1ms);
  to->process->at(arrival, [this, to] {
    to->carrying = false;
    if (to->closed || to->incoming.empty() || is_cut(to->peer, to->member)) return carry(to);
    const auto frame = std::move(to->incoming.front());
    to->incoming.pop_front();
    to->last_heard = world_.now();
    to->closed = !frame;
    carry(to);
    const net::Link::Handlers handlers = to->handlers;
    frame ? handlers.on_frame(*frame) : handlers.on_closed("connection closed");
  });
}

void Network::reset(std::size_t member) {
  for (const auto& weak : ends_) {
    const auto end = weak.lock();
    if (!end || (end->member != member && end->peer != member)) continue;
    world_.at(world_.within(world_.chance(30) ? 500ms : 2ms), [this, end] {
      end->incoming = {std::nullopt};
      carry(end);
    });
  }
}

}  // namespace baton::sim
