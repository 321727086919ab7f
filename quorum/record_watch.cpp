#include "quorum/record_watch.h"

#include <utility>

namespace baton {

RecordWatch::RecordWatch(Scheduler& loop, Quorum& quorum, std::function<void(const QuorumView&)> on_view)
    : loop_(loop), quorum_(quorum), on_view_(std::move(on_view)) {
  refresh();
}

void RecordWatch::refresh() {
  changed_ = reading_;
  if (std::exchange(reading_, true)) return;
  retry_.reset();
  quorum_.read(lifetime_.guard([this](const QuorumRead& read) {
    reading_ = false;
    if (changed_) {
      refresh();
    } else if (!read.view) {
      retry_ = loop_.after(kRetryDelay, [this] { refresh(); });
    }
    if (!read.view) return;
    const auto on_view = on_view_;
    on_view(*read.view);
  }));
}

void RecordWatch::restart() {
  lifetime_.renew();
  reading_ = false;
  refresh();
}

}  // namespace baton
