#include "net/resolver.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>

#include "base/worker.h"
#include "net/descriptor.h"

namespace baton::net {
namespace {

Resolution look_up(const Address& address, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (error != 0) {
    const std::string cause = error == EAI_SYSTEM ? describe_errno(errno) : gai_strerror(error);
    return {.cause = fmt::format("cannot resolve {}: {}", address.host, cause)};
  }
  Resolution resolution;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    Endpoint& endpoint = resolution.endpoints.emplace_back();
    endpoint.size = each->ai_addrlen;
    std::memcpy(&endpoint.storage, each->ai_addr, each->ai_addrlen);
  }
  freeaddrinfo(found);
  return resolution;
}

class LookupWaiter;

// A lookup cannot be interrupted, so its thread is never joined. The thread shares in owning this state,
// which therefore stays valid even while the process exits.
struct Lookups {
  std::mutex mutex;
  std::map<Address, std::set<LookupWaiter*>> under_way;
};

class LookupWaiter {
 public:
  LookupWaiter(Scheduler& loop, Address address, std::function<void(Resolution)> done)
      : loop_(loop), address_(std::move(address)), done_(lifetime_.guard(std::move(done))) {}

  ~LookupWaiter() {
    const std::lock_guard lock(lookups_->mutex);
    const auto found = lookups_->under_way.find(address_);
    if (found != lookups_->under_way.end()) found->second.erase(this);
  }

  void answer(Resolution resolution) {
    loop_.post([done = std::move(done_), resolution = std::move(resolution)] { done(resolution); });
  }

  void join_lookup() {
    const std::lock_guard lock(lookups_->mutex);
    try {
      if (!lookups_->under_way.contains(address_)) std::thread(&run_lookup, lookups_, address_).detach();
      lookups_->under_way[address_].insert(this);
    } catch (const std::system_error& error) {
      answer({.cause = fmt::format("cannot resolve {}: no thread: {}", address_.host, error.what())});
    }
  }

 private:
  static std::shared_ptr<Lookups> all_lookups() {
    static const auto lookups = std::make_shared<Lookups>();
    return lookups;
  }

  static void run_lookup(const std::shared_ptr<Lookups>& lookups, const Address& address) {
    name_this_thread("resolver");
    const Resolution resolution = resolve_now(address);
    const std::lock_guard lock(lookups->mutex);
    const auto finished = lookups->under_way.extract(address);
    for (LookupWaiter* waiter : finished.mapped()) waiter->answer(resolution);
  }

  Scheduler& loop_;
  const Address address_;
  const std::shared_ptr<Lookups> lookups_ = all_lookups();
  Lifetime lifetime_;
  std::function<void(Resolution)> done_;
};

}  // namespace

Address Endpoint::address() const {
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(data(), size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  const auto port = storage.ss_family == AF_INET6 ? reinterpret_cast<const sockaddr_in6*>(data())->sin6_port
                                                  : reinterpret_cast<const sockaddr_in*>(data())->sin_port;
  return {host.data(), ntohs(port)};
}

bool is_ip_address(const std::string& host) { return !look_up({host}, AI_NUMERICHOST).endpoints.empty(); }

Resolution resolve_now(const Address& address) { return look_up(address, 0); }

Handle resolve(Scheduler& loop, const Address& address, std::function<void(Resolution)> done) {
  auto waiter = std::make_shared<LookupWaiter>(loop, address, std::move(done));
  Resolution literal = look_up(address, AI_NUMERICHOST);
  if (literal.endpoints.empty()) {
    waiter->join_lookup();
  } else {
    waiter->answer(std::move(literal));
  }
  return waiter;
}

}  // namespace baton::net
