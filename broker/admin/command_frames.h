#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "broker/admin/route_table.h"
#include "quorum/record.h"

// The frames of a Purpose::kCommand link, over which one member forwards API calls to another.
namespace baton::admin {

struct CallFrame {
  std::uint64_t id = 0;
  Call call;
};

// The member is not live, and executed nothing. `hint` is the member that it believes to be live.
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
// Both return nothing for a malformed frame. A malformed hint is only left out.
std::optional<CallFrame> decode_call(std::string_view bytes);
std::optional<ResponseFrame> decode_response(std::string_view bytes);

}  // namespace baton::admin
