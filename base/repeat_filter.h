#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "base/time.h"

namespace baton {

// Rate-limits warnings. A line is logged at most once in each interval, with the number of repeats that were
// left out.
class RepeatFilter {
 public:
  static constexpr Duration kInterval = 30s;
  // The most different lines in one interval. Further ones are left out, so that clients cannot flood the
  // log.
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
