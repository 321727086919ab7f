#pragma once

#include <string>

#include "tests/faults/history.h"

namespace baton::faults {

// The producer whose messages go to body files, and are sometimes streamed.
inline constexpr const char* kFreighter = "freighter";

// One line of text. The filling depends on the ID, so that damage shows.
std::string body_of(const MessageId& id);
// A damaged body gives an ID that nobody sent.
MessageId id_of(const std::string& body);
std::string duplicate_id_of(const MessageId& id);

}  // namespace baton::faults
