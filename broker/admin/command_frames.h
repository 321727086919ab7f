#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "broker/admin/route_table.h"
#include "quorum/record.h"

// What travels over a Purpose::kCommand link.
namespace baton::admin {

struct CallFrame {
  std::uint64_t id = 0;
  Call call;
};

// The call was refused before anything was executed.
struct NotLive {
  std::optional<Registration> hint;
};

struct StillWorking {};

struct ResponseFrame {
  std::uint64_t id = 0;
  std::variant<StillWorking, Answer, NotLive> result;
};

std::string encode(const CallFrame& frame);
std::string encode(const ResponseFrame& frame);
// Both are empty for a malformed frame. A malformed hint is no hint.
std::optional<CallFrame> decode_call(std::string_view bytes);
std::optional<ResponseFrame> decode_response(std::string_view bytes);

}  // namespace baton::admin
