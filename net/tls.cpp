#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "base/error.h"

namespace baton::net {
namespace {

// Java refuses a handshake message of more than 32 KiB.
constexpr int kMaxAuthorityNameBytes = 30'000;

// A client looks for these among the issuers of its certificates.
auto authority_names(const TlsContents& contents) {
  const auto less = [](const X509_NAME* one, const X509_NAME* other) {
    return X509_NAME_cmp(one, other) < 0;
  };
  std::set<const X509_NAME*, decltype(less)> names;
  for (const Certificate& trusted : contents.authorities) {
    const bool issues = X509_check_ca(trusted.get()) != 0;
    names.insert(issues ? X509_get_subject_name(trusted.get()) : X509_get_issuer_name(trusted.get()));
  }
  return names;
}

void use_certificate(SSL_CTX* context, const TlsContents& contents) {
  if (contents.chain.empty()) throw Error("TLS needs both a certificate and its key");
  const auto add_issuer = [context](const Certificate& issuer) {
    return SSL_CTX_ctrl(context, SSL_CTRL_CHAIN_CERT, 1, issuer.get()) == 1;
  };
  if (SSL_CTX_use_certificate(context, contents.chain.front().get()) != 1 ||
      !std::ranges::all_of(std::span(contents.chain).subspan(1), add_issuer) ||
      SSL_CTX_use_PrivateKey(context, contents.key.get()) != 1)
    throw Error("cannot use the TLS certificate {}: {}", contents.files.certificate.string(),
                take_tls_error());
}

void trust_authorities(SSL_CTX* context, const TlsContents& contents) {
  for (const Certificate& trusted : contents.authorities) {
    if (X509_STORE_add_cert(SSL_CTX_get_cert_store(context), trusted.get()) != 1)
      throw Error("cannot use the TLS authority {}: {}", contents.files.ca.string(), take_tls_error());
  }
  // Otherwise only roots would count, and a file with just the issuing authority would admit nobody.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
}

// Without the names, a client with several certificates sends any one of them.
void name_authorities(SSL_CTX* context, const TlsContents& contents) {
  if (!can_name_authorities(contents)) return;
  STACK_OF(X509_NAME)* list = sk_X509_NAME_new_null();
  for (const X509_NAME* name : authority_names(contents)) sk_X509_NAME_push(list, X509_NAME_dup(name));
  SSL_CTX_set_client_CA_list(context, list);
}

}  // namespace

TlsContext::TlsContext(Side side, const TlsContents& contents)
    : current_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  SSL_CTX* context = current_.get();
  if (context == nullptr) throw Error("cannot set up TLS: {}", take_tls_error());
  ERR_clear_error();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  // No resumption: each connection is checked against the files as they are now.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);

  if (side == Side::kServer || !contents.chain.empty()) use_certificate(context, contents);
  if (!contents.files.ca.empty()) {
    trust_authorities(context, contents);
    if (side == Side::kServer) name_authorities(context, contents);
  } else if (side == Side::kClient) {
    SSL_CTX_set_default_verify_paths(context);
  }
  if (side == Side::kClient || !contents.files.ca.empty())
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
}

void TlsContext::replace_with(const TlsContext& renewed) {
  auto context = renewed.current();
  const std::lock_guard lock(mutex_);
  current_.swap(context);
}

std::shared_ptr<ssl_ctx_st> TlsContext::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

bool can_name_authorities(const TlsContents& contents) {
  int bytes = 0;
  for (const X509_NAME* name : authority_names(contents)) bytes += 2 + i2d_X509_NAME(name, nullptr);
  return bytes <= kMaxAuthorityNameBytes;
}

std::string certified_name(std::string host) {
  if (host.size() > 1 && host.ends_with('.')) host.pop_back();
  return host.substr(0, host.find('%', 1));
}

}  // namespace baton::net
