#include "net/stream_link.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/assert.h"

namespace baton::net {
namespace {

constexpr std::size_t kLengthBytes = sizeof(std::uint32_t);
constexpr Duration kLinkLinger = 5s;
// A larger frame is received into memory of its own, which can be handed on. Smaller ones reuse one string.
constexpr std::size_t kLargeFrameBytes = 4 * kMiB;
// A frame of this size will probably have to wait, so the stream shares it instead of copying it.
constexpr std::size_t kSharedFrameBytes = 256 * kKiB;

std::string length_prefix(std::size_t frame_bytes) {
  BATON_ASSERT(frame_bytes <= Link::kMaxFrameBytes, "{} bytes", frame_bytes);
  std::string length;
  put_fixed(length, static_cast<std::uint32_t>(frame_bytes));
  return length;
}

}  // namespace

StreamLink::StreamLink(Scheduler& loop, std::unique_ptr<Stream> stream)
    : loop_(loop), stream_(std::move(stream)), last_heard_(loop.now()) {
  stream_->receive({.on_bytes =
                        [this](std::string_view bytes) {
                          last_heard_ = loop_.now();
                          deliver(bytes);
                        },
                    .on_closed =
                        [this](const std::string& cause) {
                          closed_ = cause;
                          deliver({});
                        }});
}

void StreamLink::authenticate(Identity peer) {
  peer_ = std::move(peer);
  max_frame_bytes_ = kMaxFrameBytes;
  handlers_.reset();
}

void StreamLink::receive(Handlers handlers) {
  if (finished_ || std::exchange(handlers_, std::make_shared<Handlers>(std::move(handlers)))) return;
  stream_->pause_reading(false);
  if (!held_.empty() || closed_) loop_.post(lifetime_.guard([this] { deliver({}); }));
}

void StreamLink::send(std::string frame) {
  if (frame.size() >= kSharedFrameBytes) return send_shared({Buffer(std::move(frame))});
  stream_->write_both(length_prefix(frame.size()), frame);
}

void StreamLink::send_shared(std::vector<Buffer> pieces) {
  std::size_t size = 0;
  for (const Buffer& piece : pieces) size += piece.size();
  if (pieces.size() == 1 && size < kSharedFrameBytes)
    return stream_->write_both(length_prefix(size), pieces[0]);
  pieces.emplace(pieces.begin(), length_prefix(size));
  stream_->write_shared(pieces);
}

Buffer StreamLink::keep(std::string_view frame) const {
  return !large_.empty() && frame.data() == large_.view().data() ? large_ : Link::keep(frame);
}

void StreamLink::finish() {
  finished_ = true;
  handlers_.reset();
  stream_->finish(kLinkLinger);
}

std::optional<std::string_view> StreamLink::next_frame(std::string_view& bytes) {
  const auto fill_to = [&](std::size_t size) {
    const auto more = bytes.substr(0, size - std::min(size, partial_.size()));
    partial_.append(more);
    bytes.remove_prefix(more.size());
    return partial_.size() >= size;
  };
  if (!fill_to(kLengthBytes)) return std::nullopt;
  const std::size_t size = ByteReader(partial_).fixed<std::uint32_t>();
  if (size > max_frame_bytes_) {
    overrun_ = true;
    closed_ = fmt::format("it sent a frame of {} bytes, where the limit is {}", size, max_frame_bytes_);
    bytes = {};
    return std::nullopt;
  }
  if (size > kLargeFrameBytes) {
    const auto more = bytes.substr(0, size - partial_large_.size());
    partial_large_.append(more);
    bytes.remove_prefix(more.size());
    if (partial_large_.size() < size) return std::nullopt;
    large_ = partial_large_.finish();
    return large_.view();
  }
  if (partial_.size() == kLengthBytes && bytes.size() >= size) {
    const auto in_place = bytes.substr(0, size);
    bytes.remove_prefix(size);
    return in_place;
  }
  partial_.reserve(kLengthBytes + size);
  if (!fill_to(kLengthBytes + size)) return std::nullopt;
  return std::string_view(partial_).substr(kLengthBytes);
}

void StreamLink::deliver(std::string_view bytes) {
  std::string earlier = std::exchange(held_, {});
  if (!earlier.empty()) bytes = earlier.append(bytes);

  const auto alive = lifetime_.watch();
  while (handlers_ && !bytes.empty()) {
    const auto frame = next_frame(bytes);
    if (!frame) break;
    // The frame must outlast a handler that destroys the link. A short string's bytes move with it.
    const bool buffered = partial_.size() > kLengthBytes;
    std::string buffer = std::exchange(partial_, {});
    const Buffer large = large_;
    const auto handlers = handlers_;
    handlers->on_frame(buffered ? std::string_view(buffer).substr(kLengthBytes) : *frame);
    if (alive.expired()) return;
    large_ = {};
    buffer.clear();
    partial_ = std::move(buffer);
  }

  if (!handlers_) {
    held_ = bytes;
    stream_->pause_reading(true);
  } else if (closed_) {
    finished_ = true;
    stream_->pause_reading(true);
    std::exchange(handlers_, nullptr)->on_closed(std::string(*closed_));
  }
}

}  // namespace baton::net
