#include "net/tls_stream.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <utility>

#include "base/assert.h"
#include "base/bytes.h"
#include "net/resolver.h"
#include "net/send_queue.h"
#include "net/tls.h"

namespace baton::net {
namespace {

constexpr std::size_t kTlsRecordBytes = 16 * kKiB;
// The most that is encrypted in one turn of the loop.
constexpr std::size_t kTlsSliceBytes = 256 * kKiB;
constexpr std::string_view kProtocolVersionAlert{"\x15\x03\x03\x00\x02\x02\x46", 7};

// What OpenSSL reads from and writes to, in place of a socket.
struct TlsPipes {
  std::string_view incoming;
  std::string outgoing;
};

const BIO_METHOD* tls_pipes_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "baton");
    BIO_meth_set_read_ex(made, [](BIO* bio, char* out, std::size_t room, std::size_t* size) {
      auto& incoming = static_cast<TlsPipes*>(BIO_get_data(bio))->incoming;
      *size = incoming.copy(out, room);
      incoming.remove_prefix(*size);
      BIO_clear_retry_flags(bio);
      if (*size == 0) BIO_set_retry_read(bio);
      return *size == 0 ? 0 : 1;
    });
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* bytes, std::size_t size, std::size_t* written) {
      static_cast<TlsPipes*>(BIO_get_data(bio))->outgoing.append(bytes, size);
      *written = size;
      return 1;
    });
    BIO_meth_set_ctrl(made,
                      [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

// The records go to the connection's TlsPipes. False if TLS has failed.
bool write_records(SSL* ssl, std::string_view bytes) {
  ERR_clear_error();
  std::size_t written = 0;
  return SSL_write_ex(ssl, bytes.data(), bytes.size(), &written) == 1;
}

class TlsStream final : public Stream {
 public:
  TlsStream(Scheduler& loop, std::unique_ptr<Stream> transport, const TlsContext& context)
      : loop_(loop), transport_(std::move(transport)), ssl_(SSL_new(context.current().get()), SSL_free) {
    BIO* bio = BIO_new(tls_pipes_method());
    BATON_ASSERT(ssl_ && bio != nullptr);
    BIO_set_data(bio, pipes_.get());
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl_.get(), bio, bio);
  }

  void accept(std::function<void(std::string_view)> on_failed) {
    on_failed_ = std::move(on_failed);
    SSL_set_accept_state(ssl_.get());
  }

  void connect(std::string host, std::function<void(const std::string&)> done) {
    on_handshake_ = std::move(done);
    SSL_set_connect_state(ssl_.get());
    host = certified_name(std::move(host));
    if (!is_ip_address(host))
      SSL_ctrl(ssl_.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, host.data());
    SSL_set_hostflags(ssl_.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    const int set = SSL_set1_host(ssl_.get(), host.c_str());  // Takes an IP address too.
    BATON_ASSERT(set == 1 && !host.empty());
    read_transport();
    decrypt({});
  }

  void receive(Handlers handlers) override {
    if (finished_) return;
    handlers_ = std::make_shared<Handlers>(std::move(handlers));
    read_transport();
    pause_reading(paused_);
  }

  void pause_reading(bool paused) override {
    paused_ = paused;
    transport_->pause_reading(paused);
    if (!plain_.empty() || closed_) loop_.post(lifetime_.guard([this] { deliver(); }));
  }

  void write(std::string_view bytes) override { write_both({}, bytes); }

  void write_both(std::string_view head, std::string_view body) override {
    if (closed_ || finished_) return;
    if (!established_ || !unencrypted_.empty() || head.size() + body.size() > kTlsSliceBytes) {
      unencrypted_.copy(head);
      unencrypted_.copy(body);
      return send_slice();
    }
    if (!head.empty()) {
      // A short head shares the first record instead of costing one of its own.
      const auto first = body.substr(0, kTlsRecordBytes - std::min(head.size(), kTlsRecordBytes));
      encrypt(std::string(head).append(first));
      body.remove_prefix(first.size());
    }
    encrypt(body);
    flush();
  }

  void write_shared(const std::vector<Buffer>& pieces) override {
    if (closed_ || finished_) return;
    for (const Buffer& piece : pieces) unencrypted_.share(piece);
    send_slice();
  }

  [[nodiscard]] std::size_t queued_bytes() const override {
    return unencrypted_.size() + transport_->queued_bytes();
  }

  void finish(Duration linger) override {
    if (std::exchange(finished_, true)) return;
    handlers_.reset();
    if (!established_ || closed_) return transport_->finish(linger);
    // The transport may outlive this stream, so the function owns all that it uses.
    transport_->finish_with(
        [ssl = ssl_, pipes = pipes_, rest = std::exchange(unencrypted_, {}), ended = false]() mutable {
          if (ended) return std::string();
          ended = !rest.empty() && !write_records(ssl.get(), rest.take(kTlsSliceBytes));
          if (!ended && rest.empty()) {
            SSL_shutdown(ssl.get());
            ended = true;
          }
          ERR_clear_error();
          return std::exchange(pipes->outgoing, {});
        },
        linger);
  }

  [[nodiscard]] const Address& remote() const override { return transport_->remote(); }
  [[nodiscard]] bool encrypted() const override { return true; }

  [[nodiscard]] std::string peer_subject() const override {
    const X509* certificate = SSL_get0_peer_certificate(ssl_.get());
    if (certificate == nullptr || SSL_is_init_finished(ssl_.get()) != 1 ||
        SSL_get_verify_result(ssl_.get()) != X509_V_OK)
      return "";
    const std::unique_ptr<BIO, decltype(&BIO_free)> text(BIO_new(BIO_s_mem()), BIO_free);
    X509_NAME_print_ex(text.get(), X509_get_subject_name(certificate), 0,
                       XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
    std::string subject(BIO_ctrl_pending(text.get()), '\0');
    BIO_read(text.get(), subject.data(), static_cast<int>(subject.size()));
    return subject;
  }

 private:
  void read_transport() {
    transport_->receive({.on_bytes =
                             [this](std::string_view bytes) {
                               heard_ = true;
                               decrypt(bytes);
                               deliver();
                             },
                         .on_closed =
                             [this](const std::string& cause) {
                               if (!closed_) closed_ = cause;
                               deliver();
                             },
                         .on_drained = [this] { go_on_sending(); },
                         .read_limit = [this] { return read_limit(); }});
  }

  [[nodiscard]] std::size_t read_limit() const {
    return handlers_ && handlers_->read_limit ? handlers_->read_limit()
                                              : std::numeric_limits<std::size_t>::max();
  }

  // Encrypts and sends the next slice, unless the transport is still busy with the last.
  void send_slice() {
    if (!established_ || unencrypted_.empty() || next_slice_posted_ || transport_->queued_bytes() > 0) return;
    encrypt(unencrypted_.take(kTlsSliceBytes));
    flush();
    if (!unencrypted_.empty() && transport_->queued_bytes() == 0) post_next_slice();
  }

  void post_next_slice() {
    next_slice_posted_ = true;
    loop_.post(lifetime_.guard([this] {
      next_slice_posted_ = false;
      go_on_sending();
    }));
  }

  void go_on_sending() {
    if (closed_) return unencrypted_.clear();
    send_slice();
    const auto handlers = handlers_;
    if (handlers && handlers->on_drained && queued_bytes() == 0) handlers->on_drained();
  }

  void encrypt(std::string_view bytes) {
    if (closed_ || bytes.empty() || write_records(ssl_.get(), bytes)) return;
    note_failure();
    loop_.post(lifetime_.guard([this] { deliver(); }));
  }

  void flush() {
    if (!pipes_->outgoing.empty()) transport_->write(std::exchange(pipes_->outgoing, {}));
  }

  void decrypt(std::string_view bytes) {
    pipes_->incoming = bytes;
    plain_.reserve(plain_.size() + bytes.size());
    ERR_clear_error();
    std::array<char, kTlsRecordBytes> record;
    std::size_t size = 0;
    while (SSL_read_ex(ssl_.get(), record.data(), record.size(), &size) == 1)
      plain_.append(record.data(), size);
    const int error = SSL_get_error(ssl_.get(), 0);
    pipes_->incoming = {};
    if (error == SSL_ERROR_ZERO_RETURN) {
      closed_ = "closed by the other end";
    } else if (error != SSL_ERROR_WANT_READ) {
      note_failure();
    }
    if (!established_ && SSL_is_init_finished(ssl_.get()) == 1) {
      established_ = true;
      if (!unencrypted_.empty()) post_next_slice();
    }
    // OpenSSL sends no alert to a peer that does not speak TLS. Without one, that peer would take us for
    // dead.
    if (closed_ && !established_ && pipes_->outgoing.empty()) pipes_->outgoing = kProtocolVersionAlert;
    flush();
    if (closed_) transport_->finish(1s);  // Lets an alert tell the peer why.
  }

  void note_failure() {
    const std::string reason = take_tls_error();
    const long verdict = SSL_get_verify_result(ssl_.get());
    closed_ = fmt::format("{}{}", kTlsFailed, reason);
    if (verdict != X509_V_OK) *closed_ += fmt::format(" ({})", X509_verify_cert_error_string(verdict));
    if (reason == "wrong version number") *closed_ += " (the other end does not seem to use TLS)";
  }

  void deliver() {
    if (on_failed_ && closed_ && heard_ && !established_) {
      const std::string_view cause = *closed_;
      std::exchange(on_failed_, {})(cause.substr(cause.starts_with(kTlsFailed) ? kTlsFailed.size() : 0));
    }
    if (on_handshake_ && (established_ || closed_)) {
      transport_->pause_reading(true);  // Until receive().
      return std::exchange(on_handshake_, {})(established_ ? "" : *closed_);
    }
    const auto alive = lifetime_.watch();
    if (const auto handlers = handlers_; handlers && !paused_ && !plain_.empty())
      handlers->on_bytes(std::exchange(plain_, {}));
    if (alive.expired() || !closed_) return;
    const auto handlers = std::exchange(handlers_, nullptr);
    if (handlers && handlers->on_closed) handlers->on_closed(std::string(*closed_));
  }

  Scheduler& loop_;
  std::unique_ptr<Stream> transport_;
  std::shared_ptr<TlsPipes> pipes_ = std::make_shared<TlsPipes>();
  std::shared_ptr<SSL> ssl_;
  std::function<void(const std::string&)> on_handshake_;
  std::function<void(std::string_view)> on_failed_;
  std::shared_ptr<Handlers> handlers_;  // Shared with a running handler, which may replace them.
  SendQueue unencrypted_;               // Waits for the handshake to end, or for its turn to be encrypted.
  std::string plain_;                   // Decrypted, and not delivered yet.
  std::optional<std::string> closed_;   // The cause.
  bool heard_ = false;
  bool established_ = false;
  bool paused_ = false;
  bool finished_ = false;
  bool next_slice_posted_ = false;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<Stream> accept_tls(Scheduler& loop, std::unique_ptr<Stream> transport,
                                   const TlsContext& context,
                                   std::function<void(std::string_view)> on_failed) {
  auto stream = std::make_unique<TlsStream>(loop, std::move(transport), context);
  stream->accept(std::move(on_failed));
  return stream;
}

std::unique_ptr<Stream> connect_tls(Scheduler& loop, std::unique_ptr<Stream> transport,
                                    const TlsContext& context, const std::string& host,
                                    std::function<void(const std::string&)> done) {
  auto stream = std::make_unique<TlsStream>(loop, std::move(transport), context);
  stream->connect(host, std::move(done));
  return stream;
}

}  // namespace baton::net
