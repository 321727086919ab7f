#include "tests/support/certificates.h"

#include <vector>

#include "base/error.h"
#include "tests/support/process.h"

namespace baton::test {
namespace {

void make_certificate(const std::filesystem::path& folder, const std::string& name,
                      const std::vector<std::string>& options) {
  Command command{{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                   "-noenc", "-days", "2", "-subj", "/CN=" + name, "-out", name + ".pem", "-keyout",
                   name + ".key"}};
  command.arguments.insert(command.arguments.end(), options.begin(), options.end());
  command.directory = folder;
  const Outcome outcome = run(command);
  if (outcome.status != 0) throw Error("openssl failed: {}", outcome.err);
}

}  // namespace

Authority::Authority() { make_certificate(folder_.path(), "ca", {}); }

net::TlsFiles Authority::issue(const std::string& names) {
  const std::string name = "issued-" + std::to_string(++issued_);
  make_certificate(folder_.path(), name,
                   {"-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=" + names, "-addext",
                    "basicConstraints=CA:FALSE"});
  return {.certificate = folder_ / (name + ".pem"), .key = folder_ / (name + ".key")};
}

}  // namespace baton::test
