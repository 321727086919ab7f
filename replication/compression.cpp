#include "replication/compression.h"

#include <zstd.h>

#include "base/assert.h"

namespace baton::message {

std::string compress(std::string_view bytes) {
  constexpr int kQuickestLevel = 1;
  std::string out(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size = ZSTD_compress(out.data(), out.size(), bytes.data(), bytes.size(), kQuickestLevel);
  BATON_ASSERT(ZSTD_isError(size) == 0, "{}", ZSTD_getErrorName(size));
  out.resize(size);
  return out;
}

std::optional<std::string> decompress(std::string_view bytes, std::size_t most) {
  // The codes for an unknown size and for an error are far above the limit.
  const auto size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (size > most) return std::nullopt;
  std::string out(size, '\0');
  if (ZSTD_decompress(out.data(), out.size(), bytes.data(), bytes.size()) != size) return std::nullopt;
  return out;
}

}  // namespace baton::message
