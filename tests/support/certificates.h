#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "net/tls.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

// A certificate authority of the test's own, made with the openssl program. It lasts 30 days, or 20 if it has
// a parent, and what it issues lasts 2.
class Authority {
 public:
  explicit Authority(const std::string& name = "ca", const Authority* parent = nullptr);

  [[nodiscard]] std::filesystem::path file() const { return folder_ / "ca.pem"; }
  // A new certificate and key, for servers and clients alike unless `usage` is "serverAuth" or "clientAuth".
  // Their `ca` is left empty.
  net::TlsFiles issue(const std::string& names = "DNS:localhost,IP:127.0.0.1", const std::string& usage = "");
  // Signs one of its certificates again, to end `days` from now. That may be in the past.
  void set_expiry(const net::TlsFiles& issued, int days) const;

 private:
  TempDir folder_;
  int issued_ = 0;
};

// Appends the others to `file`.
void append_files(const std::filesystem::path& file, const std::vector<std::filesystem::path>& others);

}  // namespace baton::test
