#include "tests/net/fixture.h"

#include <dlfcn.h>
#include <netdb.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

#include "base/error.h"
#include "tests/support/wait.h"

namespace baton::net {
namespace {

struct TestNames {
  std::mutex mutex;
  std::condition_variable released;
  std::map<std::string, std::vector<std::string>> addresses;
  std::set<std::string> held;
};

// Never destroyed, because a lookup's thread may outlast the tests.
TestNames& test_names() {
  static auto* const names = new TestNames;
  return *names;
}

std::vector<std::string> look_up_test_name(const std::string& name) {
  TestNames& names = test_names();
  std::unique_lock lock(names.mutex);
  names.released.wait(lock, [&] { return !names.held.contains(name); });
  return names.addresses[name];
}

}  // namespace

void set_test_name(const std::string& name, std::vector<std::string> addresses) {
  const std::lock_guard lock(test_names().mutex);
  test_names().addresses[name] = std::move(addresses);
}

Handle hold_test_name(const std::string& name) {
  const std::lock_guard lock(test_names().mutex);
  test_names().held.insert(name);
  return {&test_names(), [name](TestNames* names) {
            const std::lock_guard releasing(names->mutex);
            names->held.erase(name);
            names->released.notify_all();
          }};
}

void StreamEnd::receive() {
  stream->receive({.on_bytes = [this](std::string_view more) { bytes += more; },
                   .on_closed = [this](const std::string& cause) { closed = cause; },
                   .on_drained = [this] { ++drains; }});
}

void NetTest::await(const std::function<bool()>& done) {
  if (!loop.run_until(done, test::kPatience)) throw Error("what the test waited for did not happen");
}

void NetTest::idle() {
  loop.run_until([] { return false; }, 50ms);
}

ConnectResult NetTest::connect_to(const Address& address, std::shared_ptr<TlsContext> tls) {
  std::optional<ConnectResult> outcome;
  const Handle connecting = connect(loop, address, std::move(tls), test::kPatience,
                                    [&](ConnectResult result) { outcome = std::move(result); });
  await([&] { return outcome.has_value(); });
  return std::move(*outcome);
}

}  // namespace baton::net

// Stands in for the C library's in this program.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints, addrinfo** found) {
  static const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  if (!std::string_view(name).ends_with(".test") || (hints->ai_flags & AI_NUMERICHOST) != 0)
    return real(name, service, hints, found);
  *found = nullptr;
  addrinfo** last = found;
  for (const std::string& address : baton::net::look_up_test_name(name)) {
    if (real(address.c_str(), service, hints, last) == 0) last = &(*last)->ai_next;
  }
  return *found == nullptr ? EAI_NONAME : 0;
}
