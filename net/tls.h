#pragma once

#include <filesystem>
#include <memory>
#include <mutex>

struct ssl_ctx_st;

namespace baton::net {

// PEM files.
struct TlsFiles {
  // Our certificate, followed by any intermediate ones, and its key. Optional for a client.
  std::filesystem::path certificate;
  std::filesystem::path key;
  // The authorities that must have signed the other end's certificate. Without it, a client trusts the
  // system's authorities and a server asks for no certificate.
  std::filesystem::path ca;
};

// One side's certificates, for TLS 1.2 and later. A client verifies the host name or IP address that it
// dialled. Any thread may use it.
class TlsContext {
 public:
  enum class Side { kServer, kClient };

  // Throws an Error that names the file and the cause.
  TlsContext(Side side, TlsFiles files);

  // Reads the files again, for connections made from now on. If it throws, the old ones stay in use.
  void reload();

  // For the adapters in this folder.
  [[nodiscard]] std::shared_ptr<ssl_ctx_st> current() const;

 private:
  const Side side_;
  const TlsFiles files_;
  mutable std::mutex mutex_;
  std::shared_ptr<ssl_ctx_st> current_;
};

}  // namespace baton::net
