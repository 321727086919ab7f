#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.h"

namespace baton {

// A run of bytes that is kept in pieces, so that a Buffer can become part of it without being copied.
class BufferChain {
 public:
  // The last piece. Bytes that are to be copied are appended to it.
  [[nodiscard]] std::string& tail() { return tail_; }
  // Ends the last piece, adds `shared` as a piece of its own, and starts an empty last piece.
  void share(Buffer shared) {
    links_bytes_ += tail_.size() + shared.size();
    links_.push_back({std::exchange(tail_, {}), std::move(shared)});
  }

  [[nodiscard]] std::size_t size() const { return links_bytes_ + tail_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }

  // Passes each piece that is not empty to `visit`, as a string_view.
  template <typename Visit>
  void for_each_piece(Visit&& visit) const {
    for (const Link& link : links_) {
      if (!link.copied.empty()) visit(std::string_view(link.copied));
      if (!link.shared.empty()) visit(link.shared.view());
    }
    if (!tail_.empty()) visit(std::string_view(tail_));
  }

  // These copy all the bytes.
  void append_to(std::string& out) const {
    for_each_piece([&out](std::string_view piece) { out.append(piece); });
  }
  [[nodiscard]] std::string joined() const {
    std::string out;
    out.reserve(size());
    append_to(out);
    return out;
  }

 private:
  struct Link {
    std::string copied;
    Buffer shared;  // Follows `copied`.
  };

  std::vector<Link> links_;
  std::size_t links_bytes_ = 0;
  std::string tail_;
};

}  // namespace baton
