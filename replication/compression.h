#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace baton::message {

// A larger frame would hold the event loop for too long.
inline constexpr std::size_t kMaxCompressedFrameBytes = 3 * kMiB;

std::string compress(std::string_view bytes);
// Empty if `bytes` are damaged, or stand for more than `most` bytes.
std::optional<std::string> decompress(std::string_view bytes, std::size_t most = kMaxCompressedFrameBytes);

}  // namespace baton::message
