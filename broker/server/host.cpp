#include "broker/server/host.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <thread>

#include "base/log.h"

namespace baton {

void raise_open_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void notify_systemd(std::string_view state) {
  const char* variable = secure_getenv("NOTIFY_SOCKET");
  const std::string_view path = variable == nullptr ? "" : variable;
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path.starts_with('@')) address.sun_path[0] = '\0';

  const int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (descriptor < 0) return;
  sendto(descriptor, state.data(), state.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + path.size());
  close(descriptor);
}

void exit_within(Duration limit, int status) {
  // The warning has a thread of its own: the log may be on the disk that hangs, and must not delay the exit.
  std::thread([limit] {
    std::this_thread::sleep_for(limit - 200ms);
    log::warning(
        "stopping takes too long; exiting without closing the journal, which loses nothing acknowledged");
  }).detach();
  std::thread([limit, status] {
    std::this_thread::sleep_for(limit);
    std::_Exit(status);
  }).detach();
}

}  // namespace baton
