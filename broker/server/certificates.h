#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.h"
#include "net/tls.h"

namespace baton {

struct PortTlsStatus {
  std::string port;
  std::optional<WallTime> expires;
  bool reload_refused = false;  // The latest reload left the old files in use.
  std::uint64_t failed_handshakes = 0;
};

// The TLS contexts of every listener and dialler. Any thread may use it.
class Certificates {
 public:
  using Context = std::shared_ptr<net::TlsContext>;

  // Reads the files, or throws a UsageError. Files that can be read are used, whatever warnings() says.
  explicit Certificates(const config::Settings& settings);
  ~Certificates();

  // What would make handshakes fail with the files in use, one line for each cause.
  [[nodiscard]] std::vector<std::string> warnings() const;
  [[nodiscard]] std::vector<PortTlsStatus> status() const;

  // Reads the files again. A port keeps its old ones if the new ones are worse, and the result says why.
  // Calls must not overlap.
  std::vector<std::string> reload();

  // Each is null where the settings ask for plain TCP.
  Context amqp_listener;
  Context core_listener;  // Null too if it shares the AMQP port.
  Context admin_listener;
  Context member_listener;
  Context member_dialer;
  Context gateway_listener;
  Context gateway_dialer;

 private:
  class Port;

  mutable std::mutex mutex_;  // Never held while files are read.
  std::vector<Port> ports_;
};

}  // namespace baton
