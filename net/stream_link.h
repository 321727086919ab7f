#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/scheduler.h"
#include "net/link.h"
#include "net/stream.h"

namespace baton::net {

// Frames on a stream, each after its length in four big-endian bytes. The handshake runs on it too, with
// small frames only, until authenticate().
class StreamLink final : public Link {
 public:
  static constexpr std::size_t kMaxHandshakeBytes = 4 * kKiB;

  StreamLink(Scheduler& loop, std::unique_ptr<Stream> stream);

  // Lifts the limit on frames, and holds them back until the next receive().
  void authenticate(Identity peer);
  [[nodiscard]] const Address& remote() const { return stream_->remote(); }
  // It was closed for a frame over the limit: the other end does not speak this protocol.
  [[nodiscard]] bool overrun() const { return overrun_; }

  void receive(Handlers handlers) override;
  void send(std::string frame) override;
  void send_shared(std::vector<Buffer> pieces) override;
  [[nodiscard]] Buffer keep(std::string_view frame) const override;
  void finish() override;
  [[nodiscard]] const Identity& peer() const override { return peer_; }
  [[nodiscard]] Instant last_heard() const override { return last_heard_; }

 private:
  void deliver(std::string_view bytes);
  // Takes the next frame off `bytes`, if its end is there.
  std::optional<std::string_view> next_frame(std::string_view& bytes);

  Scheduler& loop_;
  std::unique_ptr<Stream> stream_;
  std::shared_ptr<Handlers> handlers_;  // Shared with a running handler, which may replace them.
  Identity peer_;
  Instant last_heard_;
  std::size_t max_frame_bytes_ = kMaxHandshakeBytes;
  std::string partial_;                // The start of a frame that spans reads, with its length.
  BufferBuilder partial_large_;        // The start of a large frame. Only its length is in partial_.
  Buffer large_;                       // The large frame that is being handed to on_frame.
  std::string held_;                   // Arrived while there were no handlers.
  std::optional<std::string> closed_;  // The cause.
  bool overrun_ = false;
  bool finished_ = false;
  Lifetime lifetime_;
};

}  // namespace baton::net
