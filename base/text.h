#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace baton {

// `text` with control characters and invalid UTF-8 written as \xNN, so that it can neither forge a log line
// nor drive a terminal.
std::string printable(std::string_view text);

// `text` with a backslash before each of the `special` characters.
std::string backslashed(std::string_view text, std::string_view special);

// Two upper-case digits for each byte, as a binary message ID is shown.
std::string upper_hex(std::string_view bytes);
// The reverse, in either case. Empty for anything else.
std::optional<std::string> from_hex(std::string_view digits);

// "512 B", "1.5 MiB"
std::string format_bytes(std::uint64_t bytes);

}  // namespace baton
