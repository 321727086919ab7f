#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <string_view>

#include "base/buffer.h"

struct iovec;

namespace baton::net {

// Bytes that wait to be sent, in order.
class SendQueue {
 public:
  void copy(std::string_view bytes);
  // Keeps the buffer until the last of its bytes is dropped.
  void share(Buffer bytes);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  // Points `pieces` at the first bytes, `most_bytes` at most. Returns the pieces that it has set.
  [[nodiscard]] std::span<iovec> peek(std::span<iovec> pieces, std::size_t most_bytes) const;
  void drop(std::size_t bytes);
  // Copies the first bytes out, and drops them.
  [[nodiscard]] std::string take(std::size_t most_bytes);
  void clear() { drop(size_); }

 private:
  // One of the two is empty.
  struct Piece {
    std::string copied;
    Buffer shared;

    [[nodiscard]] std::string_view view() const { return shared.empty() ? copied : shared.view(); }
  };

  std::deque<Piece> pieces_;
  std::size_t dropped_of_first_ = 0;
  std::size_t size_ = 0;
};

}  // namespace baton::net
