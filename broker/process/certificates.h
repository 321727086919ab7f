#pragma once

#include <memory>

#include "config/settings.h"
#include "net/tls.h"

namespace baton {

// The TLS contexts of every listener and dialler. Each is null where the settings ask for plain TCP.
struct Certificates {
  using Context = std::shared_ptr<net::TlsContext>;

  // Reads the files, or throws a UsageError.
  explicit Certificates(const config::Settings& settings);

  // From any thread. A context whose files are wrong keeps its old ones, and the first such error is thrown.
  void reload() const;

  Context amqp_listener;
  Context admin_listener;
  Context member_listener;
  Context member_dialer;
  Context gateway_listener;
  Context gateway_dialer;
};

}  // namespace baton
