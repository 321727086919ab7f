#include "base/repeat_filter.h"

#include "base/log.h"

namespace baton {

void RepeatFilter::warn(Instant now, const std::string& line) {
  const auto found = lines_.find(line);
  if (found != lines_.end() && now - found->second.when < kInterval) {
    ++found->second.left_out;
    return;
  }
  const std::uint64_t left_out = found == lines_.end() ? 0 : found->second.left_out;
  std::erase_if(lines_, [now](const auto& entry) { return now - entry.second.when >= 2 * kInterval; });
  if (lines_.size() >= kMaxLines && !lines_.contains(line)) return;
  lines_[line] = {now};
  log::warning("{}{}", line,
               left_out == 0 ? "" : fmt::format(" ({} more times since the last report)", left_out));
}

}  // namespace baton
