#include "tests/support/socket.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/error.h"

namespace baton::test {
namespace {

sockaddr_in loopback_endpoint(const Address& address) {
  sockaddr_in endpoint{.sin_family = AF_INET, .sin_port = htons(address.port)};
  const std::string host = address.host == "localhost" ? "127.0.0.1" : address.host;
  if (!host.starts_with("127.") || inet_pton(AF_INET, host.c_str(), &endpoint.sin_addr) != 1)
    throw Error("{} is not a loopback address", address.text());
  return endpoint;
}

void switch_on(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof on);
}

}  // namespace

Socket::Socket(int descriptor) : descriptor_(descriptor) {
  if (descriptor_ >= 0) switch_on(descriptor_, IPPROTO_TCP, TCP_NODELAY);
}

Socket::~Socket() {
  if (descriptor_ < 0) return;
  // A child that is between fork and exec has a copy, which would keep the socket open.
  shutdown(descriptor_, SHUT_RDWR);
  close(descriptor_);
}

Socket Socket::connect(const Address& address) {
  const sockaddr_in endpoint = loopback_endpoint(address);
  Socket socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // A frozen server's backlog fills up, and would hold the call for minutes.
  timeval limit{.tv_sec = 1};
  setsockopt(socket.descriptor_, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  if (::connect(socket.descriptor_, reinterpret_cast<const sockaddr*>(&endpoint), sizeof endpoint) != 0)
    return {};
  limit = {};
  setsockopt(socket.descriptor_, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  return socket;
}

Socket Socket::listen(const Address& address) {
  const sockaddr_in endpoint = loopback_endpoint(address);
  Socket socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  switch_on(socket.descriptor_, SOL_SOCKET, SO_REUSEADDR);
  if (bind(socket.descriptor_, reinterpret_cast<const sockaddr*>(&endpoint), sizeof endpoint) != 0 ||
      ::listen(socket.descriptor_, SOMAXCONN) != 0)
    return {};
  return socket;
}

Socket Socket::accept() const { return Socket(accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC)); }

bool Socket::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (written < 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

std::optional<std::string> Socket::read(Duration limit) const {
  pollfd readable{.fd = descriptor_, .events = POLLIN};
  if (poll(&readable, 1, static_cast<int>(std::max(limit, 0ms).count())) <= 0) return std::nullopt;
  std::array<char, 64 * kKiB> buffer;
  return std::string(buffer.data(), std::max<ssize_t>(recv(descriptor_, buffer.data(), buffer.size(), 0), 0));
}

std::optional<std::string> Socket::read_to_end(Duration limit) const {
  const Instant deadline = std::chrono::steady_clock::now() + limit;
  std::string all;
  while (const auto piece = read(elapsed(std::chrono::steady_clock::now(), deadline))) {
    if (piece->empty()) return all;
    all += *piece;
  }
  return std::nullopt;
}

}  // namespace baton::test
