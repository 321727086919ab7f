#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

// Values as people type them in settings, on the command line and in API requests.
namespace baton {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);

// "true", "yes" or "on", and their opposites, in any letter case.
std::optional<bool> parse_boolean(std::string_view text);
// Decimal digits only.
std::optional<std::uint64_t> parse_number(std::string_view text);
// "250ms", "2.5 s", "3min", "1h", "7 days", or a bare "0".
std::optional<Duration> parse_duration(std::string_view text);
// "512", "64KiB", "1.5 GB". KiB, MiB, GiB and TiB are powers of 1024; kB, MB, GB and TB of 1000.
std::optional<std::uint64_t> parse_bytes(std::string_view text);

// The candidate that `word` is most likely a misspelling or a shortening of. Empty if none is close.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);
// The end of an error message, `; did you mean "NEAREST"?`, or nothing.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates);
// How many letters must be added, dropped, changed or swapped. Case does not count.
std::size_t edit_distance(std::string_view from, std::string_view to);

}  // namespace baton
