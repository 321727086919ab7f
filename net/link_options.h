#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "base/secrets.h"
#include "net/link.h"

namespace baton::net {

class TlsContext;

// Counted at both ends of a handshake, by any thread.
struct LinkCounters {
  std::atomic<std::uint64_t> refused_identities = 0;  // Not the group, member or journal that was meant.
  std::atomic<std::uint64_t> refused_handshakes = 0;  // Another secret or protocol, or no handshake at all.
};

// The secrets that a member's handshakes use. Any thread may use it.
class LinkSecrets {
 public:
  explicit LinkSecrets(Secrets secrets = {}) : secrets_(std::move(secrets)) {}

  [[nodiscard]] Secrets get() const {
    const std::lock_guard lock(mutex_);
    return secrets_;
  }
  // Links that are open stay so.
  void replace(Secrets secrets) {
    const std::lock_guard lock(mutex_);
    secrets_ = std::move(secrets);
  }

 private:
  mutable std::mutex mutex_;
  Secrets secrets_;
};

// One end of a handshake.
struct LinkOptions {
  std::function<Identity()> identity;  // Asked for each handshake, since the journal ID can change.
  std::shared_ptr<LinkSecrets> secrets = std::make_shared<LinkSecrets>();
  std::shared_ptr<TlsContext> tls;  // Null for none. A client's for a dialler, a server's for an acceptor.
  std::shared_ptr<LinkCounters> counters = std::make_shared<LinkCounters>();
};

}  // namespace baton::net
