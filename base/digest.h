#pragma once

#include <string>
#include <string_view>

namespace baton {

// 32 bytes.
std::string sha256(std::string_view bytes);
// PBKDF2 with HMAC-SHA1.
std::string pbkdf2_sha1(std::string_view password, std::string_view salt, int iterations, std::size_t size);

}  // namespace baton
