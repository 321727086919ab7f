#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/feature_level.h"
#include "broker/message/message.h"

// A message as one site sends it to another. The two sites may run different releases at different feature
// levels, so this format changes independently of the stored one. Its first byte says which format follows:
//
//   1  packed fields, and then the payload. The first release reads only this one, so it never changes.
//   2  a sized wire::MessageHead, and then the payload.
//
// A gateway copies what producers send, so Message::origin and Message::failed_deliveries are not carried.
namespace baton::gateway {

// Uses the newest format that a receiver which reads `receiver_level` understands.
std::string encode_for_receiver(const Message& message, FeatureLevel receiver_level);
// Empty if the bytes are damaged, or in a newer format. The payload keeps `reservation`.
std::optional<Message> decode_received(std::string_view bytes, Reservation reservation = {});

}  // namespace baton::gateway
