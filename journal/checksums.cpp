#include "journal/checksums.h"

#include <isa-l/crc.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <cstddef>

#include "base/assert.h"
#include "base/bytes.h"

namespace baton::journal {
namespace {

unsigned char* as_unsigned(std::string_view bytes) {
  return reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
}

}  // namespace

std::uint32_t crc32(std::string_view bytes, std::uint32_t so_far) {
  return crc32_gzip_refl(so_far, as_unsigned(bytes), bytes.size());
}

std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, kGiB);  // Its length is an int.
    so_far = ~crc32_iscsi(as_unsigned(piece), static_cast<int>(piece.size()), ~so_far);
    bytes.remove_prefix(piece.size());
  }
  return so_far;
}

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  const int started = EVP_DigestInit(context_.get(), EVP_sha256());
  BATON_ASSERT(started == 1);
}

void Sha256::add(std::string_view bytes) {
  const int added = EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  BATON_ASSERT(added == 1);
}

std::string Sha256::finish() {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  const int finished =
      EVP_DigestFinal(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  BATON_ASSERT(finished == 1);
  *this = Sha256();
  return digest;
}

}  // namespace baton::journal

// Debian builds RocksDB for the oldest processors, so its CRC-32C uses lookup tables, which take a quarter of
// the writer's time. The dynamic linker makes RocksDB call this definition instead of its own. The results
// are the same.
namespace rocksdb::crc32c {

// NOLINTNEXTLINE(readability-identifier-naming)
std::uint32_t Extend(std::uint32_t so_far, const char* bytes, std::size_t size) {
  return baton::journal::crc32c({bytes, size}, so_far);
}

}  // namespace rocksdb::crc32c
