#include "tests/support/proxy.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "tests/support/ports.h"
#include "tests/support/socket.h"

namespace baton::test {
namespace {

// Beyond this a lane stops reading, and TCP holds the sender back.
constexpr std::size_t kMaxLaneBytes = 8 * kMiB;

constexpr std::array kLaneWays{Way::kToTarget, Way::kFromTarget};

bool covers(Way way, std::size_t lane) { return way == Way::kBoth || way == kLaneWays[lane]; }

// One direction of a connection.
struct Lane {
  struct Piece {
    Instant read_at;
    std::string bytes;  // Empty for the end of the stream.
  };

  std::deque<Piece> pieces;
  std::size_t bytes = 0;
  bool ended = false;
  Instant throttled_until;
};

// Lane i reads socket i and writes the other.
struct ProxiedConnection {
  std::array<Socket, 2> sockets;
  std::array<Lane, 2> lanes;
  bool closed = false;

  void close() {
    closed = true;
    sockets = {};
  }
};

}  // namespace

class Proxy::Impl {
 public:
  struct Trigger {
    Way way;
    std::function<bool(std::string_view)> matches;
    std::function<void()> action;
  };

  explicit Impl(std::vector<Address> first_targets) : targets(std::move(first_targets)) {
    listen();
    thread_ = std::thread([this] { run(); });
  }

  ~Impl() {
    change([this] { stopping_ = true; });
    thread_.join();
    close(wake_);
  }

  template <typename Function>
  std::invoke_result_t<Function> change(Function function) {
    const std::lock_guard lock(mutex_);
    eventfd_write(wake_, 1);
    return function();
  }

  void listen() {
    if (!listener) listener = Socket::listen(address);
    if (!listener) throw Error("the proxy cannot listen on {}", address.text());
  }

  void disconnect() {
    for (auto& connection : connections) connection.close();
  }

  const Address address = free_address();
  std::vector<Address> targets;
  Socket listener;
  std::list<ProxiedConnection> connections;
  std::list<Trigger> triggers;
  std::array<bool, 2> stalled{};
  Duration delay{};
  std::uint64_t bytes_per_second = 0;
  std::array<std::uint64_t, 2> carried{};
  std::uint64_t accepted = 0;

 private:
  void run() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      accept();
      watched_ = {{.fd = wake_, .events = POLLIN}, {.fd = listener.descriptor(), .events = POLLIN}};
      next_due_ = std::chrono::steady_clock::now() + 1s;
      for (auto& connection : connections) {
        for (std::size_t lane = 0; lane < 2; ++lane) {
          if (!connection.closed) read(connection, lane);
          if (!connection.closed) write(connection, lane);
        }
      }
      connections.remove_if([](const auto& connection) { return connection.closed; });

      const Duration pause = std::max(elapsed(std::chrono::steady_clock::now(), next_due_), 0ms) + 1ms;
      lock.unlock();
      poll(watched_.data(), watched_.size(), static_cast<int>(pause.count()));
      eventfd_t ignored = 0;
      eventfd_read(wake_, &ignored);
      lock.lock();
    }
  }

  void accept() {
    while (Socket client = listener.accept()) {
      auto& connection = connections.emplace_back();
      connection.sockets = {std::move(client), Socket::connect(targets[accepted++ % targets.size()])};
      // The refusal travels like a close, so that a stall hides it.
      if (!connection.sockets[1]) connection.lanes[1] = {.pieces = {Lane::Piece{}}, .ended = true};
    }
  }

  void read(ProxiedConnection& connection, std::size_t index) {
    Lane& lane = connection.lanes[index];
    if (lane.ended) return;
    if (lane.bytes < kMaxLaneBytes) {
      watched_.push_back({.fd = connection.sockets[index].descriptor(), .events = POLLIN});
    } else {
      if (!stalled[index]) wake_at(std::chrono::steady_clock::now());
      return;
    }
    auto bytes = connection.sockets[index].read(0ms);
    if (!bytes) return;
    lane.ended = bytes->empty();
    lane.bytes += bytes->size();
    lane.pieces.push_back({std::chrono::steady_clock::now(), std::move(*bytes)});
    if (!lane.ended) fire_triggers(index, lane.pieces.back().bytes);
  }

  void fire_triggers(std::size_t lane, std::string_view piece) {
    const auto trigger = std::ranges::find_if(triggers, [&](const Trigger& candidate) {
      return covers(candidate.way, lane) && candidate.matches(piece);
    });
    if (trigger == triggers.end()) return;
    const auto action = std::move(trigger->action);
    triggers.erase(trigger);
    action();
  }

  void write(ProxiedConnection& connection, std::size_t index) {
    Lane& lane = connection.lanes[index];
    const int descriptor = connection.sockets[1 - index].descriptor();
    while (!stalled[index] && !lane.pieces.empty()) {
      auto& [read_at, bytes] = lane.pieces.front();
      const Instant now = std::chrono::steady_clock::now();
      if (const Instant due = std::max(read_at + delay, lane.throttled_until); due > now) return wake_at(due);
      if (bytes.empty()) return connection.close();

      const ssize_t written = send(descriptor, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (written < 0 && errno == EAGAIN) return watched_.push_back({.fd = descriptor, .events = POLLOUT});
      // If the reader has gone the bytes are dropped, and the other lane brings the news.
      const std::size_t size = written < 0 ? bytes.size() : written;
      if (written > 0) carried[index] += size;
      if (bytes_per_second != 0)
        lane.throttled_until = now + std::chrono::microseconds(size * 1'000'000 / bytes_per_second);
      lane.bytes -= size;
      if (bytes.erase(0, size).empty()) lane.pieces.pop_front();
    }
  }

  void wake_at(Instant due) { next_due_ = std::min(next_due_, due); }

  std::recursive_mutex mutex_;  // A trigger's action may call the proxy.
  const int wake_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  std::vector<pollfd> watched_;
  Instant next_due_;
  bool stopping_ = false;
  std::thread thread_;
};

Proxy::Proxy(std::vector<Address> targets) : impl_(std::make_unique<Impl>(std::move(targets))) {}

Proxy::~Proxy() = default;

const Address& Proxy::address() const { return impl_->address; }

void Proxy::retarget(Address target) {
  impl_->change([&] { impl_->targets = {std::move(target)}; });
}

void Proxy::disconnect() {
  impl_->change([&] { impl_->disconnect(); });
}

void Proxy::cut() {
  impl_->change([&] {
    impl_->listener = {};
    impl_->disconnect();
  });
}

void Proxy::stall(Way way) {
  impl_->change([&] {
    for (std::size_t lane = 0; lane < 2; ++lane) impl_->stalled[lane] |= covers(way, lane);
  });
}

void Proxy::delay(Duration one_way) {
  impl_->change([&] { impl_->delay = one_way; });
}

void Proxy::throttle(std::uint64_t bytes_per_second) {
  impl_->change([&] { impl_->bytes_per_second = bytes_per_second; });
}

void Proxy::heal() {
  impl_->change([&] {
    impl_->stalled = {};
    impl_->delay = {};
    impl_->bytes_per_second = 0;
    impl_->listen();
  });
}

void Proxy::when(Way way, std::function<bool(std::string_view)> matches, std::function<void()> action) {
  impl_->change([&] { impl_->triggers.push_back({way, std::move(matches), std::move(action)}); });
}

std::uint64_t Proxy::bytes(Way way) const {
  return impl_->change(
      [&] { return (covers(way, 0) ? impl_->carried[0] : 0) + (covers(way, 1) ? impl_->carried[1] : 0); });
}

std::uint64_t Proxy::connections_accepted() const {
  return impl_->change([&] { return impl_->accepted; });
}

std::uint64_t Proxy::connections_open() const {
  return impl_->change(
      [&] { return std::ranges::count(impl_->connections, false, &ProxiedConnection::closed); });
}

}  // namespace baton::test
