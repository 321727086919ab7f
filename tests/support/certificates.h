#pragma once

#include <filesystem>
#include <string>

#include "net/tls.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

// A certificate authority of the test's own, made with the openssl program.
class Authority {
 public:
  Authority();

  [[nodiscard]] std::filesystem::path file() const { return folder_ / "ca.pem"; }
  // A new certificate and key, for servers and clients alike. Their `ca` is left empty.
  net::TlsFiles issue(const std::string& names = "DNS:localhost,IP:127.0.0.1");

 private:
  TempDir folder_;
  int issued_ = 0;
};

}  // namespace baton::test
