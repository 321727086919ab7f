#include "tests/support/workload.h"

#include <algorithm>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "base/error.h"
#include "base/ids.h"
#include "client/blocking_client.h"
#include "tests/support/wait.h"

namespace baton::test {
namespace {

std::vector<std::string> take_all(const std::vector<Address>& brokers, const std::string& address,
                                  bool browse) {
  client::BlockingClient client({.urls = urls_of(brokers)}, kPatience);
  client.open_receiver({.address = address, .browse = browse});
  std::vector<std::string> bodies;
  for (auto& message : client.receive_all(address)) bodies.push_back(std::move(message.body));
  client.close();
  return bodies;
}

}  // namespace

// Message n is the n-th, counted from 0, and n is its tag.
class Producer::Impl {
 public:
  struct Fate {
    std::uint32_t sends = 0;  // Less those that were rejected.
    bool acknowledged = false;
  };

  Impl(const std::vector<Address>& brokers, ProducerOptions given) : options(std::move(given)) {
    client::ConnectionOptions connection{.urls = urls_of(brokers), .retry_delay = 20ms};
    connection.on_disconnected = [this](const std::string&) {
      locked([this] { return ++connections_lost; });
    };
    connection_ = std::make_unique<client::Connection>(loop_, connection);
    sender_ = &connection_->open_sender(
        {.address = options.address,
         .window = options.window,
         .on_ready = [this] { refill(); },
         .on_outcome = [this](std::uint64_t tag, const client::Result& result) { note(tag, result); }});
    thread_ = std::thread([this] { loop_.run(); });
  }

  void stop() {
    if (!thread_.joinable()) return;
    loop_.post([this] { loop_.stop(); });
    thread_.join();
    connection_.reset();
  }

  template <typename Function>
  std::invoke_result_t<Function> locked(Function function) {
    const std::lock_guard lock(mutex_);
    return function();
  }

  [[nodiscard]] std::string body_of(std::uint64_t number) const {
    std::string body = fmt::format("{}{}:", prefix, number);
    std::minstd_rand random(number + 1);
    // A different slice of one long random text each time, since making each anew would slow the load.
    static const std::string kNoise = [] {
      std::string noise(kNoiseBytes, ' ');
      for (std::mt19937 letters(random_number()); char& c : noise)
        c = static_cast<char>('!' + letters() % 90);
      return noise;
    }();
    while (body.size() < options.size)
      body.append(kNoise, random() % kNoiseBytes, std::min<std::size_t>(options.size - body.size(), 256));
    return body;
  }

  ProducerOptions options;
  const std::string prefix = fmt::format("{:08x}-", random_number() >> 32);
  std::vector<Fate> fates;
  std::set<std::uint64_t> to_resend;
  std::uint64_t in_flight = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t acknowledged_up_to = 0;
  std::uint64_t connections_lost = 0;

 private:
  static constexpr std::size_t kNoiseBytes = 1 << 20;

  void refill() {
    if (pause_) return;
    const std::lock_guard lock(mutex_);
    for (; sender_->ready() && (!to_resend.empty() || fates.size() < options.count); ++in_flight) {
      const std::uint64_t number =
          to_resend.empty() ? fates.size() : to_resend.extract(to_resend.begin()).value();
      if (number == fates.size()) fates.emplace_back();
      ++fates[number].sends;
      sender_->send(client::Message{.body = body_of(number), .text = !options.binary}.encode(), number);
    }
    if (options.pause == 0ms) return;
    pause_ = loop_.after(options.pause, [this] {
      pause_ = nullptr;
      refill();
    });
  }

  void note(std::uint64_t number, const client::Result& result) {
    const std::lock_guard lock(mutex_);
    --in_flight;
    if (result.outcome == client::Outcome::kRejected) --fates[number].sends;
    if (result.outcome == client::Outcome::kInDoubt && options.resend) to_resend.insert(number);
    if (!result.accepted()) return;
    fates[number].acknowledged = true;
    ++acknowledged;
    acknowledged_up_to = std::max(acknowledged_up_to, number + 1);
  }

  std::mutex mutex_;
  net::EventLoop loop_;
  std::unique_ptr<client::Connection> connection_;
  client::Sender* sender_ = nullptr;
  Handle pause_;
  std::thread thread_;
};

Producer::Producer(const std::vector<Address>& brokers, ProducerOptions options)
    : impl_(std::make_unique<Impl>(brokers, std::move(options))) {}

Producer::~Producer() { stop(); }

std::uint64_t Producer::sent() const {
  return impl_->locked([&] { return impl_->fates.size(); });
}

std::uint64_t Producer::acknowledged() const {
  return impl_->locked([&] { return impl_->acknowledged; });
}

std::uint64_t Producer::connections_lost() const {
  return impl_->locked([&] { return impl_->connections_lost; });
}

void Producer::wait_for_more(std::uint64_t count) {
  const std::uint64_t goal = sent() + count;
  wait_until("more messages are acknowledged",
             [&] { return impl_->locked([&] { return impl_->acknowledged_up_to >= goal; }); });
}

void Producer::finish() {
  Impl& state = *impl_;
  state.locked([&] {
    if (state.options.count == ProducerOptions{}.count) state.options.count = state.fates.size();
  });
  wait_until("every message has an outcome", [&] {
    return state.locked([&] {
      return state.fates.size() == state.options.count && state.in_flight + state.to_resend.size() == 0;
    });
  });
  stop();
}

void Producer::stop() { impl_->stop(); }

testing::AssertionResult Producer::check(const std::vector<std::string>& bodies) const {
  const auto& fates = impl_->fates;
  std::vector<std::uint32_t> copies(fates.size());
  std::uint64_t next = 0;
  for (const std::string& body : bodies) {
    if (!body.starts_with(impl_->prefix)) continue;
    const std::uint64_t number = std::stoull(body.substr(impl_->prefix.size(), 20));
    const auto wrong = [&] { return testing::AssertionFailure() << "message " << number; };
    if (number >= fates.size() || body != impl_->body_of(number))
      return wrong() << " was never sent like this";
    if (++copies[number] > fates[number].sends) return wrong() << " came more often than it was sent";
    if (copies[number] > 1) continue;
    if (number < next) return wrong() << " came after message " << next - 1;
    next = number + 1;
  }
  for (std::size_t number = 0; number < fates.size(); ++number) {
    if (fates[number].acknowledged && copies[number] == 0)
      return testing::AssertionFailure()
             << "message " << number << " of " << fates.size() << " was acknowledged and is lost";
  }
  return testing::AssertionSuccess();
}

std::vector<client::Url> urls_of(const std::vector<Address>& brokers) {
  std::vector<client::Url> urls;
  urls.reserve(brokers.size());
  for (const Address& broker : brokers) urls.push_back({broker});
  return urls;
}

void send_all(const std::vector<Address>& brokers, const std::string& address,
              const std::vector<std::string>& bodies) {
  std::vector<client::Message> messages;
  messages.reserve(bodies.size());
  for (const std::string& body : bodies) messages.push_back({.body = body});
  client::BlockingClient client({.urls = urls_of(brokers)}, kPatience);
  for (const client::Result& result : client.send_all(address, messages))
    if (!result.accepted()) throw Error("a message to {} was not acknowledged: {}", address, result.cause);
  client.close();
}

std::vector<std::string> drain(const std::vector<Address>& brokers, const std::string& address) {
  return take_all(brokers, address, false);
}

std::vector<std::string> browse(const std::vector<Address>& brokers, const std::string& address) {
  return take_all(brokers, address, true);
}

std::vector<std::string> numbered(const std::string& prefix, std::size_t count) {
  std::vector<std::string> bodies;
  for (std::size_t number = 1; number <= count; ++number)
    bodies.push_back(fmt::format("{}-{}", prefix, number));
  return bodies;
}

}  // namespace baton::test
