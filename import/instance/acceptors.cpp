#include <algorithm>
#include <array>
#include <optional>

#include "base/parse.h"
#include "import/instance/parts.h"
#include "import/instance/transport.h"

namespace baton::instance_import {
namespace {

struct Acceptor {
  const Element* element;
  Transport transport;
  std::vector<std::string> protocols;

  [[nodiscard]] bool speaks(const std::string& protocol) const {
    return std::ranges::count(protocols, protocol) > 0;
  }
};

// Options that decide who gets in, or what a client's names mean. The others tune Netty or a protocol.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kAcceptorAdvice{{
    {"securityDomain",
     "all ports share one set of users, from the broker's own domain. Add this domain's users"},
    {"saslMechanisms", "clients log in with PLAIN or a certificate. Change those that use SCRAM or GSSAPI"},
    {"connectionsAllowed", "set limits.max_connections, which counts all ports together"},
    {"wantClientAuth", "a client certificate is required or not asked for. Set require_client_certificate"},
    {"crlPath", "revocation lists are not used. Remove the user, or replace the authority"},
    {"enabledProtocols", "Baton accepts TLS 1.2 and later. Check that this is allowed"},
    {"enabledCipherSuites", "Baton uses OpenSSL's ciphers. Check that these are allowed"},
    {"sniHost", "any server name is accepted. Filter in a proxy"},
    {"verifyHost", "a client's host is not compared with its certificate. Use a firewall"},
    {"proxyProtocolEnabled", "turn the PROXY protocol off in the proxy"},
    {"autoStart", "the port opens whenever the member is live. Remove it from [listen] to keep it closed"},
    {"router", "one live member serves all clients, so point them at it"},
}};

void import_tls(const std::string& listener, Transport& transport, Draft& draft) {
  if (lower_case(transport.take("sslEnabled")) != "true") return;
  toml::table& tls = table_at(draft.settings, {"tls", listener});
  const auto add_step = [&](const std::string& step) {
    if (std::ranges::count(draft.report.steps, step) == 0) draft.report.steps.push_back(step);
  };
  const auto store = [&](const std::string& kind) {
    for (const char* detail : {"Password", "Provider"}) transport.take(kind + detail);
    const std::string path = transport.take(kind + "Path");
    return std::pair{path.empty() ? "STORE" : path, transport.take(kind + "Type").starts_with("PEM")};
  };
  // Named after the port, so that listeners which share one have the same settings.
  const std::string stem = fmt::format("tls-{}", transport.address.port);
  tls.insert("certificate_file", stem + ".pem");
  tls.insert("key_file", stem + ".key");
  const auto [keys, keys_are_pem] = store("keyStore");
  add_step(
      keys_are_pem
          ? fmt::format("Copy the certificate and key of {0} to {1}.pem and {1}.key, beside baton.toml", keys,
                        stem)
          : fmt::format(
                "Convert the key store, beside baton.toml: umask 077 && keytool -importkeystore -srckeystore "
                "'{0}' -destkeystore {1}.p12 -deststoretype PKCS12 && openssl pkcs12 -in {1}.p12 -nokeys "
                "-out {1}.pem && openssl pkcs12 -in {1}.p12 -nocerts -noenc -out {1}.key",
                keys, stem));
  const auto [trusted, trusted_are_pem] = store("trustStore");
  if (lower_case(transport.take("needClientAuth")) != "true") return;
  tls.insert("require_client_certificate", true);
  tls.insert("ca_file", stem + "-ca.pem");
  add_step(
      trusted_are_pem
          ? fmt::format("Copy {} to {}-ca.pem, beside baton.toml", trusted, stem)
          : fmt::format(
                "Convert the trust store, beside baton.toml: keytool -list -rfc -keystore '{}' >{}-ca.pem",
                trusted, stem));
}

void import_prefixes(const std::string& listener, Acceptor& acceptor, Draft& draft) {
  for (const auto& [option, key] :
       {std::pair{"anycastPrefix", "queue_prefix"}, {"multicastPrefix", "topic_prefix"}}) {
    const auto prefixes = comma_list(acceptor.transport.take(option));
    if (prefixes.empty()) continue;
    if (listener == "core") table_at(draft.settings, {"core"}).insert(key, prefixes.front());
    if (listener != "core" || prefixes.size() > 1)
      draft.differs(
          *acceptor.element,
          fmt::format(
              "{}: Baton takes one prefix of each kind, and only from Core clients. Others must leave it out",
              option));
  }
}

void report_options(const Acceptor& acceptor, Draft& draft) {
  std::vector<std::string> tuning;
  for (const auto& [option, value] : acceptor.transport.options) {
    if (acceptor.transport.taken.contains(option)) continue;
    const auto advice = std::ranges::find_if(kAcceptorAdvice,
                                             [&name = option](const auto& row) { return row.first == name; });
    if (advice == kAcceptorAdvice.end()) {
      tuning.push_back(option);
    } else {
      draft.differs(*acceptor.element, fmt::format("{}: {}", option, advice->second));
    }
  }
  if (!tuning.empty())
    draft.not_needed(*acceptor.element,
                     fmt::format("{}: these tune Artemis's transport. Baton's limits are under [limits]",
                                 fmt::join(tuning, ", ")));
}

}  // namespace

void import_acceptors(const Element& core, Draft& draft) {
  std::vector<Acceptor> acceptors;
  for (const Element* element : core.all("acceptors", "acceptor")) {
    auto transport = Transport::parse(*element);
    if (!transport) {
      draft.unsupported(*element, "Baton is a process of its own. Connect over TCP");
      continue;
    }
    auto protocols = comma_list(lower_case(transport->take("protocols")));
    if (protocols.empty()) protocols = {"core", "amqp", "openwire", "stomp", "mqtt", "hornetq"};
    acceptors.push_back({element, std::move(*transport), std::move(protocols)});
  }

  toml::table& listen = table_at(draft.settings, {"listen"});
  listen.insert("admin", "127.0.0.1:8161");
  std::set<const Acceptor*> used;
  for (const std::string listener : {"core", "amqp"}) {
    // A protocol has one port here. Its clients most likely use the acceptor that speaks the fewest others.
    Acceptor* best = nullptr;
    for (Acceptor& each : acceptors)
      if (each.speaks(listener) && (best == nullptr || each.protocols.size() < best->protocols.size()))
        best = &each;
    if (best == nullptr) continue;
    used.insert(best);
    draft.carried(*best->element, "listen." + set_field(listen, listener, best->transport.address.text()));
    import_tls(listener, best->transport, draft);
    import_prefixes(listener, *best, draft);
    for (const Acceptor& other : acceptors)
      if (&other != best && other.speaks(listener))
        draft.differs(
            *other.element,
            fmt::format("{0} has one port, {1}. Move any {0} clients of port {2} there, or change listen.{0}",
                        listener, best->transport.address.port, other.transport.address.port));
  }
  for (Acceptor& each : acceptors) {
    std::erase_if(each.protocols, [](const std::string& name) { return name == "core" || name == "amqp"; });
    if (!each.protocols.empty())
      draft.differs(*each.element, fmt::format("{}: move any such clients to AMQP 1.0 or Core",
                                               fmt::join(each.protocols, ", ")));
    if (used.contains(&each)) report_options(each, draft);
  }
  if (used.empty())
    draft.report.steps.emplace_back("No acceptor speaks AMQP or Core. Set listen.amqp or listen.core");
}

}  // namespace baton::instance_import
