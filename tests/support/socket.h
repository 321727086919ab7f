#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/address.h"
#include "base/time.h"

namespace baton::test {

// A blocking TCP socket on IPv4 loopback, apart from the product's network code. False if it is closed or
// could not be opened.
class Socket {
 public:
  Socket() = default;
  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Socket& operator=(Socket other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Socket();

  static Socket connect(const Address& address);
  static Socket listen(const Address& address);
  // Does not wait.
  [[nodiscard]] Socket accept() const;

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

  // False if the peer has gone.
  [[nodiscard]] bool write(std::string_view bytes) const;
  // The next bytes. Empty at the end of the stream, and nothing if `limit` passed first.
  [[nodiscard]] std::optional<std::string> read(Duration limit) const;
  // All bytes up to the end of the stream. Nothing if `limit` passed first.
  [[nodiscard]] std::optional<std::string> read_to_end(Duration limit) const;

 private:
  explicit Socket(int descriptor);

  int descriptor_ = -1;
};

}  // namespace baton::test
