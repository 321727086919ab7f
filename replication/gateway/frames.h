#pragma once

#include <string>
#include <string_view>

#include "replication/gateway/gateway.pb.h"

namespace baton::gateway {

// A frame that does not parse is of no kind.
inline wire::Frame parse_frame(std::string_view bytes) {
  wire::Frame frame;
  if (!frame.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) frame.Clear();
  return frame;
}

inline std::string heartbeat_frame(const std::string& waits_for = {}) {
  wire::Frame frame;
  frame.mutable_heartbeat()->set_waits_for(waits_for);
  return frame.SerializeAsString();
}

}  // namespace baton::gateway
