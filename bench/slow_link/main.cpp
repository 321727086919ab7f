// Makes a network device that hands each packet back to the kernel after a delay. bench/cloud.py routes the
// loopback address through it. It does what netem does, which many kernels for virtual machines leave out.
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <deque>
#include <string>

#include "bench/cloud_delays.h"

namespace baton::bench {
namespace {

using std::chrono::nanoseconds;
using std::chrono::steady_clock;

struct Packet {
  steady_clock::time_point due;
  std::string bytes;
};

void require(bool succeeded, const char* what) {
  if (succeeded) return;
  std::perror(what);
  std::_Exit(1);
}

int make_device() {
  const int device = ::open("/dev/net/tun", O_RDWR | O_NONBLOCK);
  require(device >= 0, "cannot open /dev/net/tun");
  ifreq request{};
  std::ranges::copy("slow", request.ifr_name);
  request.ifr_flags = IFF_TUN | IFF_NO_PI;
  require(::ioctl(device, TUNSETIFF, &request) == 0, "cannot make a network device");
  return device;
}

// A packet must not wait for a processor that a broker is using. Since Linux 6.12, a task that asks for a
// short time slice runs first when it wakes, and needs no privilege for that.
void wake_promptly() {
  struct {  // The kernel's sched_attr, whose header conflicts with the C library's.
    std::uint32_t size = 48, policy = 0;
    std::uint64_t flags = 0;
    std::int32_t nice = 0, priority = 0;
    std::uint64_t slice_nanoseconds = 100'000, deadline = 0, period = 0;
  } attributes;
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
  ::prctl(PR_SET_TIMERSLACK, 1);
}

[[noreturn]] void carry(int device, const Delays& delays) {
  std::deque<Packet> held;  // TCP's windows bound it.
  std::array<char, 65536> buffer{};
  while (true) {
    pollfd readable{.fd = device, .events = POLLIN};
    const auto left = held.empty() ? std::chrono::hours{1} : held.front().due - steady_clock::now();
    const timespec timeout = to_timespec(std::max(left, nanoseconds{0}));
    if (::ppoll(&readable, 1, &timeout, nullptr) > 0) {
      for (ssize_t size = 0; (size = ::read(device, buffer.data(), buffer.size())) > 0;)
        held.push_back({steady_clock::now() + nanoseconds{delays.one_way_nanoseconds},
                        std::string(buffer.data(), static_cast<std::size_t>(size))});
    }
    for (; !held.empty() && held.front().due <= steady_clock::now(); held.pop_front())
      require(::write(device, held.front().bytes.data(), held.front().bytes.size()) > 0,
              "cannot deliver a packet");
  }
}

}  // namespace
}  // namespace baton::bench

int main() {
  using namespace baton::bench;
  const Delays& delays = map_delays();
  const int device = make_device();
  wake_promptly();
  std::puts("ready");
  std::fflush(stdout);
  carry(device, delays);
}
