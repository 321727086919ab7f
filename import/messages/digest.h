#pragma once

#include <sodium.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace baton::message_import {

// A 64-bit hash of a series of texts. It is stored, so it must be the same in every release.
class Digest {
 public:
  Digest() {
    [[maybe_unused]] static const int initialised = sodium_init();  // Picks the code for this processor.
    crypto_generichash_init(&state_, nullptr, 0, crypto_generichash_BYTES_MIN);
  }

  Digest& add(std::uint64_t number) {
    std::string bytes;
    put_fixed(bytes, number);
    return update(bytes);
  }
  Digest& add(std::string_view bytes) { return add(bytes.size()).update(bytes); }

  std::uint64_t finish() {
    std::array<char, crypto_generichash_BYTES_MIN> hash{};
    crypto_generichash_final(&state_, reinterpret_cast<unsigned char*>(hash.data()), hash.size());
    return ByteReader({hash.data(), hash.size()}).fixed<std::uint64_t>();
  }

 private:
  Digest& update(std::string_view bytes) {
    crypto_generichash_update(&state_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    return *this;
  }

  crypto_generichash_state state_{};
};

}  // namespace baton::message_import
