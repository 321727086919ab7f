#include "broker/server/certificates.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "net/tls_verification.h"

namespace baton {
namespace {

// Ports usually share their files, so a line that holds for several is given once.
class LinesByPort {
 public:
  void add(const std::string& port, const std::string& text) {
    auto line = std::ranges::find(lines_, text, &Line::text);
    if (line == lines_.end()) line = lines_.insert(line, Line{text});
    line->ports.push_back(port);
  }

  [[nodiscard]] std::vector<std::string> lines() const {
    std::vector<std::string> all;
    all.reserve(lines_.size());
    for (const Line& line : lines_)
      all.push_back(fmt::format("TLS for {}: {}", fmt::join(line.ports, ", "), line.text));
    return all;
  }

 private:
  struct Line {
    std::string text;
    std::vector<std::string> ports;
  };

  std::vector<Line> lines_;
};

// Whether the gateway's certificate must be fit for use as a client's. A site that only sends cannot know
// whether its receivers ask for one, but a certificate that no listener uses can have no other purpose.
bool is_only_for_dialling(const config::TlsSettings& gateway, const config::Settings& settings) {
  const auto listens_with_it = [&](const std::optional<config::TlsSettings>& tls,
                                   const std::optional<Address>& address) {
    return address && tls && tls->certificate_file == gateway.certificate_file;
  };
  return !settings.listen.gateway && !listens_with_it(settings.tls.amqp, settings.listen.amqp) &&
         !listens_with_it(settings.tls.core, settings.listen.core) &&
         !listens_with_it(settings.tls.admin, settings.listen.admin) &&
         !listens_with_it(settings.tls.member, settings.listen.member);
}

}  // namespace

// The TLS files of one kind of port. Its listener and its dialler switch to new files together.
class Certificates::Port {
 public:
  struct Loaded {
    net::TlsContents contents;
    std::string authorities_error;  // Only a port that verifies nobody can do without its ca_file.
    Context listener;
    Context dialer;
    net::TlsVerdict verdict;
    std::string refusal;  // Why the latest reload left an old file in use.
  };

  // `advertised` is empty if the port does not listen.
  Port(std::string name, const config::TlsSettings& tls, const std::optional<Address>& advertised, bool dials,
       net::TlsUse use)
      : name_(std::move(name)),
        files_{tls.certificate_file, tls.key_file, tls.ca_file},
        dials_(dials),
        use_(std::move(use)) {
    if (advertised) use_.server_name = advertised->host;
    use_.asks_for_certificates = advertised && tls.require_client_certificate;
    use_.verifies_others = dials || use_.asks_for_certificates;
    in_use_ = combine(read_certificate(), read_authorities());
  }

  // Reads the files again, and throws an Error if the new authorities cannot be used. If only the new
  // certificate is at fault, the result has the new authorities and the old certificate. Otherwise the
  // clients of a withdrawn authority would still be accepted.
  [[nodiscard]] Loaded load_renewed() const {
    const Loaded authorities = read_authorities();
    refuse_if_worse(verify_authorities(in_use_), verify_authorities(authorities));
    // The old and the new certificate are both verified now, against the new authorities, so an unchanged
    // certificate never counts as worse.
    Loaded kept = combine(in_use_.contents, authorities);
    try {
      Loaded renewed = combine(read_certificate(), authorities);
      refuse_if_worse(kept.verdict, renewed.verdict);
      return renewed;
    } catch (const Error& error) {
      kept.refusal = error.what();
      return kept;
    }
  }

  void take(Loaded renewed) {
    if (listener()) listener()->replace_with(*renewed.listener);
    if (dialer()) dialer()->replace_with(*renewed.dialer);
    renewed.listener = listener();
    renewed.dialer = dialer();
    in_use_ = std::move(renewed);
  }

  void note_refusal(std::string cause) { in_use_.refusal = std::move(cause); }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& refusal() const { return in_use_.refusal; }
  [[nodiscard]] const Context& listener() const { return in_use_.listener; }
  [[nodiscard]] const Context& dialer() const { return in_use_.dialer; }
  [[nodiscard]] const std::vector<net::TlsProblem>& problems() const { return in_use_.verdict.problems; }
  [[nodiscard]] PortTlsStatus status() const {
    return {name_, in_use_.verdict.expires, !refusal().empty(),
            listener() ? listener()->failed_handshakes() : 0};
  }

 private:
  static void refuse_if_worse(const net::TlsVerdict& in_use, const net::TlsVerdict& renewed) {
    if (const auto problem = net::reason_to_keep(in_use, renewed)) throw Error("{}", problem->text);
  }

  [[nodiscard]] net::TlsContents read_certificate() const {
    return net::read_tls_files({files_.certificate, files_.key});
  }

  [[nodiscard]] Loaded read_authorities() const {
    Loaded loaded;
    try {
      loaded.contents = net::read_tls_files({.ca = files_.ca});
    } catch (const Error& error) {
      if (use_.verifies_others) throw;
      loaded.authorities_error = error.what();
    }
    return loaded;
  }

  // Adds the certificate and key in `ours` to what read_authorities() gave.
  [[nodiscard]] Loaded combine(const net::TlsContents& ours, Loaded loaded) const {
    using Side = net::TlsContext::Side;
    loaded.contents.files = {files_.certificate, files_.key, loaded.contents.files.ca};
    loaded.contents.chain = ours.chain;
    loaded.contents.key = ours.key;
    if (use_.server_name) {
      net::TlsContents served = loaded.contents;
      if (!use_.asks_for_certificates) served.files.ca.clear();
      loaded.listener = std::make_shared<net::TlsContext>(Side::kServer, served);
    }
    if (dials_) loaded.dialer = std::make_shared<net::TlsContext>(Side::kClient, loaded.contents);
    loaded.verdict = verify(loaded);
    return loaded;
  }

  [[nodiscard]] net::TlsVerdict verify_authorities(const Loaded& loaded) const {
    net::TlsContents contents = loaded.contents;
    contents.chain.clear();
    return net::verify_tls(contents, use_, wall_now());
  }

  [[nodiscard]] net::TlsVerdict verify(const Loaded& loaded) const {
    net::TlsVerdict verdict = net::verify_tls(loaded.contents, use_, wall_now());
    if (!loaded.authorities_error.empty())
      verdict.problems.insert(verdict.problems.begin(),
                              {net::TlsProblem::Kind::kAuthorities,
                               loaded.authorities_error + "; commands with --config need it"});
    return verdict;
  }

  std::string name_;
  net::TlsFiles files_;
  bool dials_;
  net::TlsUse use_;
  Loaded in_use_;
};

Certificates::Certificates(const config::Settings& settings) try {
  const config::TlsByListener& tls = settings.tls;
  const config::Listeners& at = settings.advertise;
  if (tls.amqp && at.amqp) {
    const net::TlsUse use{.separate_authorities = tls.amqp->require_client_certificate};
    amqp_listener = ports_.emplace_back("amqp", *tls.amqp, at.amqp, false, use).listener();
  }
  if (tls.core && at.core && settings.listen.core != settings.listen.amqp) {
    const net::TlsUse use{.separate_authorities = tls.core->require_client_certificate};
    core_listener = ports_.emplace_back("core", *tls.core, at.core, false, use).listener();
  }
  if (tls.admin && at.admin)
    admin_listener = ports_.emplace_back("admin", *tls.admin, at.admin, false, net::TlsUse{}).listener();
  if (tls.member && settings.ha) {
    const net::TlsUse use{.as_client = tls.member->require_client_certificate, .same_authorities = true};
    const Port& port = ports_.emplace_back("member", *tls.member, at.member, true, use);
    member_listener = port.listener();
    member_dialer = port.dialer();
  }
  if (tls.gateway) {
    const net::TlsUse use{
        .as_client = tls.gateway->require_client_certificate || is_only_for_dialling(*tls.gateway, settings),
        .separate_authorities = true};
    const Port& port = ports_.emplace_back("gateway", *tls.gateway, at.gateway, true, use);
    gateway_listener = port.listener();
    gateway_dialer = port.dialer();
  }
} catch (const Error& error) {
  throw UsageError("{}", error.what());
}

Certificates::~Certificates() = default;

std::vector<std::string> Certificates::warnings() const {
  const std::lock_guard lock(mutex_);
  LinesByPort warnings;
  for (const Port& port : ports_)
    for (const net::TlsProblem& problem : port.problems()) warnings.add(port.name(), problem.text);
  return warnings.lines();
}

std::vector<PortTlsStatus> Certificates::status() const {
  const std::lock_guard lock(mutex_);
  std::vector<PortTlsStatus> all;
  all.reserve(ports_.size());
  for (const Port& port : ports_) all.push_back(port.status());
  return all;
}

std::vector<std::string> Certificates::reload() {
  LinesByPort refusals;
  for (Port& port : ports_) {
    try {
      Port::Loaded renewed = port.load_renewed();
      const std::lock_guard lock(mutex_);
      port.take(std::move(renewed));
    } catch (const Error& error) {
      const std::lock_guard lock(mutex_);
      port.note_refusal(error.what());
    }
    if (!port.refusal().empty()) refusals.add(port.name(), port.refusal());
  }
  return refusals.lines();
}

}  // namespace baton
