#include "broker/process/certificates.h"

#include "base/error.h"

namespace baton {
namespace {

using OptionalTls = std::optional<config::TlsSettings>;

Certificates::Context load_context(net::TlsContext::Side side, net::TlsFiles files) {
  try {
    return std::make_shared<net::TlsContext>(side, std::move(files));
  } catch (const Error& error) {
    throw UsageError("{}", error.what());
  }
}

Certificates::Context listener_context(const OptionalTls& tls, const std::optional<Address>& address) {
  if (!tls || !address) return nullptr;
  return load_context(net::TlsContext::Side::kServer, {tls->certificate_file, tls->key_file,
                                                       tls->require_client_certificate ? tls->ca_file : ""});
}

Certificates::Context dialer_context(const OptionalTls& tls) {
  if (!tls) return nullptr;
  return load_context(net::TlsContext::Side::kClient, {tls->certificate_file, tls->key_file, tls->ca_file});
}

}  // namespace

Certificates::Certificates(const config::Settings& settings)
    : amqp_listener(listener_context(settings.tls.amqp, settings.listen.amqp)),
      admin_listener(listener_context(settings.tls.admin, settings.listen.admin)),
      member_listener(listener_context(settings.tls.member, settings.listen.member)),
      member_dialer(settings.ha ? dialer_context(settings.tls.member) : nullptr),
      gateway_listener(listener_context(settings.tls.gateway, settings.listen.gateway)),
      gateway_dialer(dialer_context(settings.tls.gateway)) {}

void Certificates::reload() const {
  std::string first_error;
  for (const Context& context :
       {amqp_listener, admin_listener, member_listener, member_dialer, gateway_listener, gateway_dialer}) {
    try {
      if (context) context->reload();
    } catch (const Error& error) {
      if (first_error.empty()) first_error = error.what();
    }
  }
  if (!first_error.empty()) throw Error("{}", first_error);
}

}  // namespace baton
