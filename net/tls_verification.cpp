#include "net/tls_verification.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <ctime>
#include <functional>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "base/assert.h"
#include "base/text.h"
#include "net/resolver.h"
#include "net/tls.h"

namespace baton::net {
namespace {

using ProblemKind = TlsProblem::Kind;

std::string printed(const std::function<void(BIO*)>& print) {
  const std::shared_ptr<BIO> memory(BIO_new(BIO_s_mem()), BIO_free);
  print(memory.get());
  std::string text(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), text.data(), static_cast<int>(text.size()));
  return printable(text);
}

std::string name_text(const X509_NAME* name) {
  return printed(
      [name](BIO* out) { X509_NAME_print_ex(out, name, 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB); });
}

std::string subject_of(const Certificate& certificate) {
  return name_text(X509_get_subject_name(certificate.get()));
}

std::string host_names_in(const Certificate& certificate) {
  const int place = X509_get_ext_by_NID(certificate.get(), NID_subject_alt_name, -1);
  if (place < 0) return "it has no subjectAltName";
  return "it is for " +
         printed([&](BIO* out) { X509V3_EXT_print(out, X509_get_ext(certificate.get(), place), 0, 0); });
}

WallTime wall_time_of(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return WallTime{std::chrono::seconds{timegm(&parts)}};
}

WallTime start_of(const Certificate& certificate) {
  return wall_time_of(X509_get0_notBefore(certificate.get()));
}
WallTime end_of(const Certificate& certificate) {
  return wall_time_of(X509_get0_notAfter(certificate.get()));
}
bool is_self_signed(const Certificate& certificate) { return X509_self_signed(certificate.get(), 0) == 1; }

Certificate share(X509* certificate) {
  X509_up_ref(certificate);
  return {certificate, X509_free};
}

// The certificates that a chain may end with.
struct Trust {
  std::vector<Certificate> certificates;
  bool system = false;
  bool roots_only = true;
};

// A chain as the other end would build it.
struct BuiltChain {
  std::vector<Certificate> certificates;  // Ours first.
  bool trusted = true;
  std::map<int, Certificate> errors;  // By OpenSSL's code. Not those of trust or dates.
};

// Lets the verification go on, so that one run finds every cause.
int note_chain_error(int sound, X509_STORE_CTX* context) {
  if (sound == 1) return 1;
  auto& chain = *static_cast<BuiltChain*>(X509_STORE_CTX_get_ex_data(context, 0));
  switch (const int error = X509_STORE_CTX_get_error(context)) {
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
      chain.trusted = false;
      break;
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      break;
    default:
      chain.errors.emplace(error, share(X509_STORE_CTX_get_current_cert(context)));
  }
  return 1;
}

BuiltChain build_chain(const std::vector<Certificate>& sent, const Trust& trust, bool as_client,
                       WallTime now) {
  const std::shared_ptr<X509_STORE> store(X509_STORE_new(), X509_STORE_free);
  for (const Certificate& trusted : trust.certificates) X509_STORE_add_cert(store.get(), trusted.get());
  if (trust.system) X509_STORE_set_default_paths(store.get());
  const std::shared_ptr<STACK_OF(X509)> issuers(sk_X509_new_null(), [](auto* stack) { sk_X509_free(stack); });
  for (const Certificate& issuer : std::span(sent).subspan(1)) sk_X509_push(issuers.get(), issuer.get());

  BuiltChain chain;
  const std::shared_ptr<X509_STORE_CTX> context(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  const int ready = X509_STORE_CTX_init(context.get(), store.get(), sent.front().get(), issuers.get());
  BATON_ASSERT(ready == 1);
  X509_STORE_CTX_set_default(context.get(), as_client ? "ssl_client" : "ssl_server");
  X509_STORE_CTX_set_time(context.get(), 0, to_millis(now) / 1000);
  if (!trust.roots_only) X509_STORE_CTX_set_flags(context.get(), X509_V_FLAG_PARTIAL_CHAIN);
  X509_STORE_CTX_set_ex_data(context.get(), 0, &chain);
  X509_STORE_CTX_set_verify_cb(context.get(), note_chain_error);
  if (X509_verify_cert(context.get()) != 1)
    chain.errors.emplace(X509_STORE_CTX_get_error(context.get()), sent.front());
  chain.certificates.push_back(sent.front());
  const STACK_OF(X509)* built = X509_STORE_CTX_get0_chain(context.get());
  for (int depth = 1; depth < sk_X509_num(built); ++depth)
    chain.certificates.push_back(share(sk_X509_value(built, depth)));
  ERR_clear_error();
  return chain;
}

class TlsVerification {
 public:
  TlsVerification(const TlsContents& contents, const TlsUse& use, WallTime now)
      : contents_(contents),
        use_(use),
        now_(now),
        file_(contents.files.certificate.string()),
        ca_file_(contents.files.ca.string()) {}

  TlsVerdict run() {
    if (!contents_.chain.empty() && (use_.server_name || use_.as_client)) check_certificate();
    if (!ca_file_.empty() && use_.verifies_others) check_authorities();
    return std::move(verdict_);
  }

 private:
  void check_certificate() {
    const BuiltChain chain = best_chain(!use_.server_name);
    check_dates(chain);
    check_trust(chain);
    check_errors(chain, !use_.server_name);
    if (!use_.server_name) return;
    check_name(*use_.server_name);
    if (use_.as_client) check_errors(best_chain(true), true);
  }

  // What the other end may trust, the likeliest first.
  [[nodiscard]] std::vector<Trust> trusts() const {
    std::vector<Trust> all;
    if (!ca_file_.empty())
      all = {{contents_.authorities}, {.certificates = contents_.authorities, .roots_only = false}};
    if (ca_file_.empty() || !use_.same_authorities) all.push_back({.system = true});
    // Where nothing tells which root the other end has, a chain that is whole will do.
    if (!use_.same_authorities && (ca_file_.empty() || use_.separate_authorities))
      std::ranges::copy_if(contents_.chain, std::back_inserter(all.emplace_back().certificates),
                           is_self_signed);
    return all;
  }

  [[nodiscard]] BuiltChain best_chain(bool as_client) const {
    std::optional<BuiltChain> first;
    for (const Trust& trust : trusts()) {
      BuiltChain chain = build_chain(contents_.chain, trust, as_client, now_);
      if (chain.trusted) return chain;
      if (!first) first = std::move(chain);
    }
    return *first;
  }

  void check_dates(const BuiltChain& chain) {
    for (const Certificate& certificate : chain.certificates) {
      note_expiry(end_of(certificate));
      if (end_of(certificate) <= now_) {
        add(ProblemKind::kDates, "{} expired at {}", describe(certificate), format_time(end_of(certificate)));
      } else if (start_of(certificate) > now_) {
        add(ProblemKind::kDates, "{} is not valid until {}", describe(certificate),
            format_time(start_of(certificate)));
      }
    }
  }

  void check_trust(const BuiltChain& chain) {
    if (chain.trusted) return check_intermediates_are_sent(chain);
    const std::string known = ca_file_.empty()        ? "the system's authorities"
                              : use_.same_authorities ? "the authorities in " + ca_file_
                                                      : "the system's authorities or those in " + ca_file_;
    const Certificate& last = chain.certificates.back();
    if (is_self_signed(last))
      return add(ProblemKind::kUnknownRoot, "{} is self-signed, and not among {}; add it to ca_file",
                 describe(last), known);
    const X509_NAME* issuer = X509_get_issuer_name(last.get());
    const auto is_namesake = [issuer](const Certificate& each) {
      return X509_NAME_cmp(X509_get_subject_name(each.get()), issuer) == 0;
    };
    if (std::ranges::any_of(contents_.authorities, is_namesake))
      return add(
          ProblemKind::kUnknownRoot,
          "the chain in {} was signed by another '{}' than the one in {}; add that authority to ca_file",
          file_, name_text(issuer), ca_file_);
    add(chain.certificates.size() == 1 ? ProblemKind::kUnknownIssuer : ProblemKind::kUnknownRoot,
        "the chain in {} stops short of '{}', which is not among {}; append the missing intermediate "
        "certificate, or add the root to ca_file",
        file_, name_text(issuer), known);
  }

  // OpenSSL completes the chain from the authorities only for a server that has them loaded.
  void check_intermediates_are_sent(const BuiltChain& chain) {
    if (!use_.server_name || use_.same_authorities) return;
    if (use_.asks_for_certificates && contents_.chain.size() == 1) return;
    for (std::size_t depth = 1; depth + 1 < chain.certificates.size(); ++depth) {
      const Certificate& issuer = chain.certificates[depth];
      if (std::ranges::none_of(contents_.chain, [&](const Certificate& sent) {
            return X509_cmp(sent.get(), issuer.get()) == 0;
          }))
        add(ProblemKind::kUnsentIntermediate,
            "{} lacks the intermediate certificate '{}', so a client that has only the root will refuse it; "
            "append that certificate",
            file_, subject_of(issuer));
    }
  }

  void check_errors(const BuiltChain& chain, bool as_client) {
    for (const auto& [error, certificate] : chain.errors) {
      if (error != X509_V_ERR_INVALID_PURPOSE) {
        add(ProblemKind::kInvalid, "{} does not verify: {}", describe(certificate),
            X509_verify_cert_error_string(error));
      } else if (as_client) {
        add(ProblemKind::kNotForClients,
            "{} is not for clients, but this member shows it when it dials; its key usage must allow "
            "clientAuth",
            describe(certificate));
      } else {
        add(ProblemKind::kNotForServers, "{} is not for servers; its key usage must allow serverAuth",
            describe(certificate));
      }
    }
  }

  void check_name(const std::string& host) {
    const Certificate& ours = contents_.chain.front();
    const std::string name = certified_name(host);
    const int matches = is_ip_address(name) ? X509_check_ip_asc(ours.get(), name.c_str(), 0)
                                            : X509_check_host(ours.get(), name.data(), name.size(),
                                                              X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, nullptr);
    if (matches != 1)
      add(ProblemKind::kName,
          "{} does not name {}, which others are told to dial ({}); reissue it, or correct [advertise]",
          describe(ours), host, host_names_in(ours));
  }

  // Bundles often hold some that have expired, so only the last one's end counts.
  void check_authorities() {
    const std::vector<Certificate>& all = contents_.authorities;
    if (all.empty())
      return add(ProblemKind::kAuthorities, "{} holds no certificate, so nobody is trusted", ca_file_);
    const WallTime last = end_of(std::ranges::max(all, {}, end_of));
    note_expiry(last);
    if (last <= now_) {
      add(ProblemKind::kDates, "every authority in {} has expired, the last at {}", ca_file_,
          format_time(last));
    } else if (std::ranges::none_of(all, [this](const Certificate& each) {
                 return start_of(each) <= now_ && now_ < end_of(each);
               })) {
      add(ProblemKind::kDates, "no authority in {} is valid yet", ca_file_);
    }
    if (contents_.has_revocation_lists)
      add(ProblemKind::kNotice,
          "the revocation lists in {} are not used, so revoked certificates are accepted", ca_file_);
    if (use_.asks_for_certificates && !can_name_authorities(contents_))
      add(ProblemKind::kNotice,
          "{} has too many authorities to name in a handshake, so a client with several certificates may "
          "send the wrong one",
          ca_file_);
  }

  [[nodiscard]] std::string describe(const Certificate& certificate) const {
    if (X509_cmp(certificate.get(), contents_.chain.front().get()) == 0) return "the certificate " + file_;
    return fmt::format("the authority '{}' above {}", subject_of(certificate), file_);
  }

  void note_expiry(WallTime end) { verdict_.expires = std::min(verdict_.expires.value_or(end), end); }

  template <typename... Args>
  void add(ProblemKind kind, fmt::format_string<Args...> format, Args&&... args) {
    std::string text = fmt::format(format, std::forward<Args>(args)...);
    if (std::ranges::count(verdict_.problems, text, &TlsProblem::text) == 0)
      verdict_.problems.push_back({kind, std::move(text)});
  }

  const TlsContents& contents_;
  const TlsUse& use_;
  const WallTime now_;
  const std::string file_;
  const std::string ca_file_;
  TlsVerdict verdict_;
};

}  // namespace

TlsVerdict verify_tls(const TlsContents& contents, const TlsUse& use, WallTime now) {
  return TlsVerification(contents, use, now).run();
}

std::optional<TlsProblem> reason_to_keep(const TlsVerdict& in_use, const TlsVerdict& renewed) {
  const auto had = [&](ProblemKind kind) {
    return std::ranges::any_of(in_use.problems, [kind](const TlsProblem& old) {
      return old.kind == kind || (kind >= ProblemKind::kUnsentIntermediate && old.kind > kind);
    });
  };
  if (had(ProblemKind::kDates)) return std::nullopt;
  for (const TlsProblem& problem : renewed.problems)
    if (problem.kind != ProblemKind::kNotice && !had(problem.kind)) return problem;
  return std::nullopt;
}

}  // namespace baton::net
