#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "net/tls_files.h"

struct ssl_ctx_st;

namespace baton::net {

// One side's certificates, for TLS 1.2 and later. A client verifies the host name or IP address that it
// dialled. Any thread may use it.
class TlsContext {
 public:
  enum class Side { kServer, kClient };

  // Both throw an Error that names the file and the cause.
  TlsContext(Side side, const TlsContents& contents);
  TlsContext(Side side, const TlsFiles& files) : TlsContext(side, read_tls_files(files)) {}

  // Connections made from now on use the certificates of `renewed`.
  void replace_with(const TlsContext& renewed);

  // Of the listeners that use it.
  [[nodiscard]] std::uint64_t failed_handshakes() const { return failed_handshakes_; }

  // For the adapters in this folder.
  [[nodiscard]] std::shared_ptr<ssl_ctx_st> current() const;
  void count_failed_handshake() { ++failed_handshakes_; }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<ssl_ctx_st> current_;
  std::atomic<std::uint64_t> failed_handshakes_ = 0;
};

// Whether a server can name all its authorities when it asks for a client's certificate. If not, it names
// none.
bool can_name_authorities(const TlsContents& contents);

// A host as a certificate must carry it: without a name's final dot, or an IPv6 address's zone.
std::string certified_name(std::string host);

}  // namespace baton::net
