#include "base/stall_watch.h"

#include <algorithm>
#include <utility>

namespace baton {

Instant::duration StallWatch::longest() const { return std::max(longest_, longest_before_); }

void StallWatch::tick_later() {
  timer_ = loop_.after(kTick, [this, due = loop_.now() + kTick] {
    const Instant now = loop_.now();
    if (now >= window_end_) {
      longest_before_ = std::exchange(longest_, {});
      window_end_ = now + kWindow;
    }
    longest_ = std::max(longest_, now - due);
    tick_later();
  });
}

}  // namespace baton
