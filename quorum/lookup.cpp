#include "quorum/lookup.h"

#include <netdb.h>

#include <array>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "base/worker.h"

namespace baton::zk {
namespace {

constexpr std::size_t kMaxAddressesOfAName = 32;

std::vector<Address> addresses_of(const Address& server) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(server.host.c_str(), nullptr, &hints, &found) != 0) return {};
  std::vector<Address> addresses;
  for (const addrinfo* one = found; one != nullptr && addresses.size() < kMaxAddressesOfAName;
       one = one->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    if (getnameinfo(one->ai_addr, one->ai_addrlen, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) == 0)
      addresses.push_back({host.data(), server.port});
  }
  freeaddrinfo(found);
  return addresses;
}

// Lets the thread post its result to the loop, unless the lookup was cancelled before DNS answered.
struct LookupChannel {
  std::mutex mutex;
  Scheduler* loop = nullptr;
  std::function<void(const std::vector<Address>&)> done;  // Used only on the loop.
};

}  // namespace

Handle look_up(Scheduler& loop, const Address& server,
               std::function<void(const std::vector<Address>&)> done) {
  const auto channel = std::make_shared<LookupChannel>();
  channel->loop = &loop;
  channel->done = std::move(done);
  std::thread([channel, server] {
    name_this_thread("zookeeper-dns");
    std::vector<Address> addresses = addresses_of(server);
    const std::lock_guard lock(channel->mutex);
    if (channel->loop == nullptr) return;
    channel->loop->post([channel, addresses = std::move(addresses)] {
      if (const auto report = std::exchange(channel->done, nullptr)) report(addresses);
    });
  }).detach();
  return {channel.get(), [channel](void* /*unused*/) {
            channel->done = nullptr;
            const std::lock_guard lock(channel->mutex);
            channel->loop = nullptr;
          }};
}

}  // namespace baton::zk
