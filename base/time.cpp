#include "base/time.h"

#include <fmt/core.h>

#include <ctime>

namespace baton {

std::string format_time(WallTime time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t since_epoch = seconds.time_since_epoch().count();
  std::tm utc{};
  gmtime_r(&since_epoch, &utc);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900, utc.tm_mon + 1,
                     utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, (time - seconds).count());
}

std::string format_duration(Duration duration) {
  if (duration < 1s) return fmt::format("{} ms", duration.count());
  if (duration < 2min) return fmt::format("{:g} s", static_cast<double>(duration / 100ms) / 10);
  if (duration < 2h) return fmt::format("{} min", duration / 1min);
  if (duration < 48h) return fmt::format("{} h", duration / 1h);
  return fmt::format("{} days", duration / 24h);
}

}  // namespace baton
