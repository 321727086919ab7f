#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "broker/core/headers.h"

// Converts message bodies between Core and AMQP. Any thread may call these.
namespace baton::core {

// A conversion of more bytes than this is done off the event loop.
inline constexpr std::size_t kLargestQuickBody = 256 * kKiB;

// Appends the body as an AMQP section, and returns whether core_body() can make the same of that again.
bool append_amqp_body(std::string& out, BodyType type, AmqpBody former, std::string_view body);

struct CoreBody {
  BodyType type = BodyType::kPlain;
  Buffer bytes;
  AmqpBody former = AmqpBody::kUnknown;  // Only of a message that came over AMQP.
};

// The body of a stored message. Whatever it copies counts against `memory`.
CoreBody core_body(const Buffer& payload, MemoryBudget& memory);

// The same for a streamed message, which is always one of bytes. Those are left out.
CoreBody streamed_core_body(std::string_view payload);

// Throws Malformed unless `deflated` is a zlib stream of exactly `size` bytes.
std::string inflate(std::string_view deflated, std::uint64_t size);

}  // namespace baton::core
