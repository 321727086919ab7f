#include "net/threaded_stream.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "base/bytes.h"
#include "base/posting.h"

namespace baton::net {
namespace {

constexpr std::size_t kReadAheadBytes = 64 * kKiB;

// The I/O thread's half. It reads one chunk each time that it is asked to.
class IoHalf {
 public:
  // Called on the I/O thread.
  struct Reports {
    std::function<void(std::string chunk, std::string peer_subject)> on_chunk;
    std::function<void(std::uint64_t taken, std::size_t queued)> on_progress;
    std::function<void(std::string cause)> on_closed;
  };

  IoHalf(std::unique_ptr<Stream> stream, Reports reports)
      : stream_(std::move(stream)), reports_(std::move(reports)) {}

  void read(std::size_t limit) {
    if (std::exchange(read_limit_, limit) > 0) return stream_->pause_reading(false);
    stream_->receive({.on_bytes = [this](std::string_view bytes) { on_bytes(bytes); },
                      .on_closed = reports_.on_closed,
                      .on_drained = [this] { report_progress(); },
                      .read_limit = [this] { return read_limit_; }});
  }

  void write(const std::vector<Buffer>& pieces) {
    for (const Buffer& piece : pieces) taken_ += piece.size();
    stream_->write_shared(pieces);
    report_progress();
  }

  void finish(Duration linger) { stream_->finish(linger); }
  void close() { stream_.reset(); }

 private:
  void on_bytes(std::string_view bytes) {
    stream_->pause_reading(true);
    // The first bytes come only after the TLS handshake.
    reports_.on_chunk(std::string(bytes), std::exchange(heard_, true) ? "" : stream_->peer_subject());
  }

  void report_progress() const { reports_.on_progress(taken_, stream_->queued_bytes()); }

  std::unique_ptr<Stream> stream_;
  const Reports reports_;
  std::size_t read_limit_ = 0;  // 0 until the first read.
  std::uint64_t taken_ = 0;     // Of the bytes to write.
  bool heard_ = false;
};

// The two halves share no state. They only post to each other, and each loop keeps the order.
class ThreadedStream final : public Stream {
 public:
  ThreadedStream(Scheduler& loop, Scheduler& io_loop, std::unique_ptr<Stream> stream)
      : loop_(loop), io_loop_(io_loop), remote_(stream->remote()), encrypted_(stream->encrypted()) {
    io_half_ =
        std::make_shared<IoHalf>(std::move(stream), IoHalf::Reports{on_loop(&ThreadedStream::on_chunk),
                                                                    on_loop(&ThreadedStream::on_progress),
                                                                    on_loop(&ThreadedStream::on_closed)});
  }

  ~ThreadedStream() override {
    io_loop_.post([half = io_half_] { half->close(); });
  }

  void receive(Handlers handlers) override {
    if (finished_) return;
    handlers_ = std::make_shared<Handlers>(std::move(handlers));
    deliver_soon();
  }

  void pause_reading(bool paused) override {
    if (std::exchange(paused_, paused) && !paused) deliver_soon();
  }

  void write(std::string_view bytes) override { write_both(bytes, {}); }

  void write_both(std::string_view head, std::string_view body) override {
    std::string joined;
    joined.reserve(head.size() + body.size());
    write_shared({std::move(joined.append(head).append(body))});
  }

  void write_shared(const std::vector<Buffer>& pieces) override {
    if (finished_) return;
    if (closed_) {
      write_failed_ = true;
      return deliver_soon();
    }
    for (const Buffer& piece : pieces) given_ += piece.size();
    io_loop_.post([half = io_half_, pieces] { half->write(pieces); });
  }

  [[nodiscard]] std::size_t queued_bytes() const override {
    return closed_ ? 0 : given_ - taken_ + io_queued_;
  }

  void finish(Duration linger) override {
    if (std::exchange(finished_, true)) return;
    handlers_.reset();
    io_loop_.post([half = io_half_, linger] { half->finish(linger); });
  }

  [[nodiscard]] const Address& remote() const override { return remote_; }
  [[nodiscard]] bool encrypted() const override { return encrypted_; }
  [[nodiscard]] std::string peer_subject() const override { return peer_subject_; }

 private:
  // A function for the I/O thread, which has `method` run on the loop unless this stream is gone by then.
  template <typename... Values>
  std::function<void(Values...)> on_loop(void (ThreadedStream::*method)(Values...)) {
    return posting(loop_, lifetime_.guard(std::bind_front(method, this)));
  }

  void on_chunk(std::string chunk, std::string peer_subject) {
    if (!peer_subject.empty()) peer_subject_ = std::move(peer_subject);
    reading_ = false;
    chunk_ = std::move(chunk);
    deliver();
  }

  void on_progress(std::uint64_t taken, std::size_t queued) {
    const bool had_queue = queued_bytes() > 0;
    taken_ = taken;
    io_queued_ = queued;
    const auto handlers = handlers_;
    if (had_queue && queued_bytes() == 0 && handlers && handlers->on_drained) handlers->on_drained();
  }

  void on_closed(std::string cause) {
    closed_ = std::move(cause);
    deliver();
  }

  void deliver_soon() {
    loop_.post(lifetime_.guard([this] { deliver(); }));
  }

  void deliver() {
    const auto handlers = handlers_;
    if (!handlers) return;
    if (!paused_) {
      const std::string chunk = std::exchange(chunk_, {});
      // The next chunk is read while this one is handled.
      if (!closed_ && !std::exchange(reading_, true)) {
        const std::size_t limit = handlers->read_limit ? handlers->read_limit() : kReadAheadBytes;
        io_loop_.post([half = io_half_, limit] { half->read(std::min(limit, kReadAheadBytes)); });
      }
      if (!chunk.empty()) {
        if (closed_) deliver_soon();
        return handlers->on_bytes(chunk);
      }
    }
    if (!closed_ || (paused_ && !write_failed_)) return;
    finished_ = true;
    handlers_.reset();
    if (handlers->on_closed) handlers->on_closed(std::string(*closed_));
  }

  Scheduler& loop_;
  Scheduler& io_loop_;
  const Address remote_;
  const bool encrypted_;
  std::string peer_subject_;
  std::shared_ptr<IoHalf> io_half_;     // Used only in tasks of the I/O thread.
  std::shared_ptr<Handlers> handlers_;  // Shared with a running handler, which may replace them.
  std::string chunk_;                   // Read, and not delivered yet.
  std::optional<std::string> closed_;   // The cause.
  // Bytes to write: those given to the I/O thread, and what it last reported of them.
  std::uint64_t given_ = 0;
  std::uint64_t taken_ = 0;
  std::size_t io_queued_ = 0;
  bool reading_ = false;  // A chunk has been asked for.
  bool paused_ = false;
  bool write_failed_ = false;
  bool finished_ = false;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<Stream> make_threaded_stream(Scheduler& loop, Scheduler& io_loop,
                                             std::unique_ptr<Stream> stream) {
  return std::make_unique<ThreadedStream>(loop, io_loop, std::move(stream));
}

}  // namespace baton::net
