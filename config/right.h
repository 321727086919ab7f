#pragma once

namespace baton::config {

// What a user may do to the addresses that match a pattern.
enum class Right { kSend, kReceive, kAdminister };

}  // namespace baton::config
