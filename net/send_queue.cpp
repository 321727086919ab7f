#include "net/send_queue.h"

#include <sys/uio.h>

#include <algorithm>
#include <utility>

#include "base/bytes.h"

namespace baton::net {
namespace {

// Copied bytes are joined into pieces of up to this size.
constexpr std::size_t kJoinedBytes = 64 * kKiB;

}  // namespace

void SendQueue::copy(std::string_view bytes) {
  if (bytes.empty()) return;
  if (pieces_.empty() || !pieces_.back().shared.empty() ||
      pieces_.back().copied.size() + bytes.size() > kJoinedBytes) {
    pieces_.emplace_back();
  }
  pieces_.back().copied.append(bytes);
  size_ += bytes.size();
}

void SendQueue::share(Buffer bytes) {
  if (bytes.empty()) return;
  size_ += bytes.size();
  pieces_.push_back({{}, std::move(bytes)});
}

std::span<iovec> SendQueue::peek(std::span<iovec> pieces, std::size_t most_bytes) const {
  std::size_t count = 0;
  for (; count < std::min(pieces.size(), pieces_.size()) && most_bytes > 0; ++count) {
    const std::string_view bytes =
        pieces_[count].view().substr(count == 0 ? dropped_of_first_ : 0, most_bytes);
    pieces[count] = {const_cast<char*>(bytes.data()), bytes.size()};
    most_bytes -= bytes.size();
  }
  return pieces.first(count);
}

void SendQueue::drop(std::size_t bytes) {
  size_ -= bytes;
  dropped_of_first_ += bytes;
  for (; !pieces_.empty() && dropped_of_first_ >= pieces_.front().view().size(); pieces_.pop_front())
    dropped_of_first_ -= pieces_.front().view().size();
}

std::string SendQueue::take(std::size_t most_bytes) {
  std::string taken;
  taken.reserve(std::min(most_bytes, size_));
  while (!empty() && taken.size() < most_bytes) {
    const std::string_view bytes =
        pieces_.front().view().substr(dropped_of_first_, most_bytes - taken.size());
    taken.append(bytes);
    drop(bytes.size());
  }
  return taken;
}

}  // namespace baton::net
