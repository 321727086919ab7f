#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <string_view>
#include <utility>

#include "base/error.h"
#include "net/tls_stream.h"

namespace baton::net {
namespace {

void check_tls_file(int result, std::string_view what, const std::filesystem::path& file) {
  if (result == 1) return;
  std::string cause = take_tls_error();
  if (cause == "no start line" || cause == "unsupported") cause = "it holds none in PEM form";
  if (cause == "key values mismatch") cause = "it is not the certificate's key";
  throw Error("cannot use the TLS {} {}: {}", what, file.string(), cause);
}

void load_certificate(SSL_CTX* context, const TlsFiles& files) {
  if (files.certificate.empty() || files.key.empty()) throw Error("TLS needs both a certificate and its key");
  check_tls_file(SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()), "certificate",
                 files.certificate);
  // Without this, OpenSSL would ask for a passphrase on the terminal.
  bool locked = false;
  SSL_CTX_set_default_passwd_cb_userdata(context, &locked);
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void* asked) {
    *static_cast<bool*>(asked) = true;
    return -1;
  });
  const int loaded = SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM);
  SSL_CTX_set_default_passwd_cb(context, nullptr);
  SSL_CTX_set_default_passwd_cb_userdata(context, nullptr);
  if (locked) throw Error("cannot use the TLS key {}: it is locked with a passphrase", files.key.string());
  check_tls_file(loaded, "key", files.key);
  if (SSL_CTX_check_private_key(context) != 1)
    throw Error("cannot use the TLS key {}: it is not the certificate's key", files.key.string());
}

}  // namespace

TlsContext::TlsContext(Side side, TlsFiles files) : side_(side), files_(std::move(files)) { reload(); }

void TlsContext::reload() {
  ERR_clear_error();
  std::shared_ptr<SSL_CTX> made(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  SSL_CTX* context = made.get();
  if (context == nullptr) throw Error("cannot set up TLS: {}", take_tls_error());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  // No resumption: each connection is checked against the files as they are now.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);

  if (side_ == Side::kServer || !files_.certificate.empty() || !files_.key.empty())
    load_certificate(context, files_);
  if (!files_.ca.empty()) {
    check_tls_file(SSL_CTX_load_verify_file(context, files_.ca.c_str()), "authority", files_.ca);
  } else if (side_ == Side::kClient) {
    SSL_CTX_set_default_verify_paths(context);
  }
  if (side_ == Side::kClient || !files_.ca.empty())
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);

  const std::lock_guard lock(mutex_);
  current_ = std::move(made);
}

std::shared_ptr<ssl_ctx_st> TlsContext::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

}  // namespace baton::net
