#pragma once

#include <cstdint>
#include <string_view>

// Both continue from `so_far`, and use the processor's own instructions where it has them.
namespace baton::journal {

std::uint32_t crc32(std::string_view bytes, std::uint32_t so_far = 0);
// The one in RocksDB's write-ahead logs.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far = 0);

}  // namespace baton::journal
