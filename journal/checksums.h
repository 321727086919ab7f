#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;  // NOLINT(readability-identifier-naming): OpenSSL's.

namespace baton::journal {

// Both continue from `so_far`, and use the processor's own instructions where it has them.
std::uint32_t crc32(std::string_view bytes, std::uint32_t so_far = 0);
// The one in RocksDB's write-ahead logs.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far = 0);

// For bytes that come a part at a time.
class Sha256 {
 public:
  Sha256();

  void add(std::string_view bytes);
  // Returns the digest's 32 bytes, and starts anew.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace baton::journal
