#pragma once

#include <cstddef>
#include <string_view>

#include "base/pattern.h"

namespace baton {

inline constexpr std::size_t kMaxNameBytes = 1024;
// Temporary queues and topics have names that start so, and that nobody can guess.
inline constexpr std::string_view kTemporaryPrefix = "baton.temp.";
// Those that their clients name themselves, as Core clients do, have that name behind this.
inline constexpr std::string_view kNamedTemporaryPrefix = "baton.temp.named.";

// Where a gateway's receiver puts the messages that it cannot publish.
inline constexpr std::string_view kParkingQueue = "gateway.parked";
// Where the bytes of stored messages go that cannot be decoded.
inline constexpr std::string_view kUnreadableQueue = "baton.unreadable";

inline bool is_temporary(std::string_view address) { return address.starts_with(kTemporaryPrefix); }
// Whether it is a UUID, as Artemis's clients make them for temporary addresses. Only those who were told such
// a name can know it.
bool is_unguessable(std::string_view name);

// "address::queue" in its parts. `queue` is empty for a plain address.
struct QualifiedName {
  std::string_view address;
  std::string_view queue;
};
QualifiedName split_name(std::string_view name);
// The queue's name in "address::queue", or the plain name itself.
std::string_view queue_in(std::string_view name);

// Throws Refused unless a queue or topic can have this name.
void check_name(std::string_view name);
// The same, and it must not read as "address::queue".
void check_plain_name(std::string_view name);
// Throws Refused if it has a wildcard.
void refuse_pattern(std::string_view address);

// As split_name(), but throws Refused for "address::".
QualifiedName split_whole_name(std::string_view name);

}  // namespace baton
