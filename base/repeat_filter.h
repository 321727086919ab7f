#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "base/time.h"

namespace baton {

// Logs a warning once, and again only after an interval, with the number of times that it was left out.
class RepeatFilter {
 public:
  static constexpr Duration kInterval = 30s;
  // Different lines in one interval. Further ones are left out, so that strangers cannot flood the log.
  static constexpr std::size_t kMaxLines = 64;

  void warn(Instant now, const std::string& line);

 private:
  struct Logged {
    Instant when;
    std::uint64_t left_out = 0;
  };

  std::map<std::string, Logged> lines_;
};

}  // namespace baton
