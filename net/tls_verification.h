#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "net/tls_files.h"

// Finds, before any connection is made, what would make handshakes with some TLS files fail.
namespace baton::net {

// What the files have to be good for.
struct TlsUse {
  std::optional<std::string> server_name;  // The host that others dial. Empty if we do not listen.
  bool as_client = false;                  // We show the certificate when we dial.
  bool verifies_others = false;            // By the authorities, as a dialler or as a server.
  bool asks_for_certificates = false;      // As a server.
  // The other end trusts what we trust, as a member of the same group does.
  bool same_authorities = false;
  // Our authorities are there for the other end's certificates, and ours may come from another.
  bool separate_authorities = false;
};

struct TlsProblem {
  enum class Kind {
    kNotice,  // Worth telling, but no handshake fails for it.
    kDates,
    kName,
    kNotForServers,
    kNotForClients,
    kAuthorities,
    kInvalid,
    // These three are ordered: each lets fewer clients connect than the one before.
    kUnsentIntermediate,
    kUnknownRoot,
    kUnknownIssuer,
  };

  Kind kind;
  std::string text;  // Names the file, the cause and the remedy.
};

struct TlsVerdict {
  std::vector<TlsProblem> problems;
  // When the certificate or one of its issuers expires, or the last of the authorities if that is sooner.
  std::optional<WallTime> expires;
};

TlsVerdict verify_tls(const TlsContents& contents, const TlsUse& use, WallTime now);

// The problem, if any, for which a reload should keep the files that are in use: one that the new files have
// and those do not. Files that are out of date are never kept.
std::optional<TlsProblem> reason_to_keep(const TlsVerdict& in_use, const TlsVerdict& renewed);

}  // namespace baton::net
