#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Reads and changes the AMQP sections of a message that is being imported.
namespace baton::message_import {

inline constexpr std::string_view kRenamedDuplicateId = "_AMQ_ORIG_DUPL_ID";

// The same for every delivery of one message from one queue of Artemis, also after a restart.
std::uint64_t fingerprint(std::string_view queue, std::string_view payload);

// Artemis has accepted the message already, so its duplicate ID must not keep it out. Two subscriptions of a
// topic hold the same ID, for example. This marks a message that has one as imported.
void exempt_from_duplicate_check(std::string& payload);
// For a broker that refuses it all the same. False if it has no duplicate ID.
bool rename_duplicate_id(std::string& payload);

// A delay counts from a message's arrival, so Baton would begin it again. If the message may not be due yet,
// the delay becomes a time where its creation time is known. Otherwise the delay is removed.
void settle_delay(std::string& payload, bool may_be_early);

// Artemis inflates what a Core client has compressed, but leaves the properties that say so, and pads or cuts
// a BytesMessage to its compressed length. This undoes what it can. False if a part of the body is missing.
[[nodiscard]] bool repair_inflated(std::string& payload);

}  // namespace baton::message_import
