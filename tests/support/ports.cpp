#include "tests/support/ports.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "base/ids.h"
#include "tests/support/socket.h"

namespace baton::test {
namespace {

// Below the range from which the kernel picks ports for outgoing connections.
constexpr std::uint16_t kFirstTestPort = 20000;
constexpr std::uint16_t kTestPorts = 12000;

// The reservation is a name in the abstract socket namespace, which the kernel frees when this process ends.
bool reserve_port(std::uint16_t port) {
  sockaddr_un name{.sun_family = AF_UNIX};
  fmt::format_to(&name.sun_path[1], "baton-test-port-{}", port);
  const int reservation = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (bind(reservation, reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0) return true;
  close(reservation);
  return false;
}

}  // namespace

Address free_address() {
  for (int attempt = 0; attempt < kTestPorts; ++attempt) {
    Address address{"127.0.0.1", static_cast<std::uint16_t>(kFirstTestPort + random_number() % kTestPorts)};
    if (reserve_port(address.port) && Socket::listen(address)) return address;
  }
  throw Error("found no free port");
}

bool accepts_connections(const Address& address) { return static_cast<bool>(Socket::connect(address)); }

}  // namespace baton::test
