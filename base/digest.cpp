#include "base/digest.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "base/assert.h"

namespace baton {

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

std::string pbkdf2_sha1(std::string_view password, std::string_view salt, int iterations, std::size_t size) {
  std::string key(size, '\0');
  const int done = PKCS5_PBKDF2_HMAC_SHA1(password.data(), static_cast<int>(password.size()),
                                          reinterpret_cast<const unsigned char*>(salt.data()),
                                          static_cast<int>(salt.size()), iterations, static_cast<int>(size),
                                          reinterpret_cast<unsigned char*>(key.data()));
  BATON_ASSERT(done == 1);
  return key;
}

}  // namespace baton
