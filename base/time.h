#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace baton {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;
using Instant = std::chrono::steady_clock::time_point;
// For times that are stored or shown. Timeouts use Instant, since the wall clock can jump.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

inline WallTime wall_now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }
inline std::int64_t to_millis(WallTime time) { return time.time_since_epoch().count(); }
inline WallTime from_millis(std::int64_t millis) { return WallTime{Duration{millis}}; }
inline Duration elapsed(Instant from, Instant to) { return std::chrono::floor<Duration>(to - from); }
// How the API and the metrics give a length of time.
inline double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// "2026-01-31T12:00:00.000Z"
std::string format_time(WallTime time);
// "250 ms", "2.5 s", "3 min", "5 h", "2 days"
std::string format_duration(Duration duration);

}  // namespace baton
