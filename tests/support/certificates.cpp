#include "tests/support/certificates.h"

#include "base/error.h"
#include "tests/support/process.h"

namespace baton::test {
namespace {

void run_openssl(const std::filesystem::path& folder, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "openssl");
  const Outcome outcome = run({.arguments = arguments, .directory = folder});
  if (outcome.status != 0) throw Error("openssl failed: {}", outcome.err);
}

void make_certificate(const std::filesystem::path& folder, const std::string& stem, const std::string& name,
                      std::vector<std::string> options) {
  options.insert(options.begin(),
                 {"req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-subj",
                  "/CN=" + name, "-out", stem + ".pem", "-keyout", stem + ".key"});
  run_openssl(folder, std::move(options));
}

}  // namespace

Authority::Authority(const std::string& name, const Authority* parent) {
  std::vector<std::string> options{"-days", "30"};
  if (parent != nullptr)
    options = {"-days", "20", "-CA", parent->file(), "-CAkey", parent->folder_ / "ca.key"};
  make_certificate(folder_.path(), "ca", name, options);
}

net::TlsFiles Authority::issue(const std::string& names, const std::string& usage) {
  const std::string name = "issued-" + std::to_string(++issued_);
  std::vector<std::string> options{"-days",   "2",
                                   "-CA",     "ca.pem",
                                   "-CAkey",  "ca.key",
                                   "-addext", "subjectAltName=" + names,
                                   "-addext", "basicConstraints=CA:FALSE"};
  if (!usage.empty()) options.insert(options.end(), {"-addext", "extendedKeyUsage=" + usage});
  make_certificate(folder_.path(), name, name, options);
  return {.certificate = folder_ / (name + ".pem"), .key = folder_ / (name + ".key")};
}

void Authority::set_expiry(const net::TlsFiles& issued, int days) const {
  run_openssl(folder_.path(), {"x509", "-x509toreq", "-in", issued.certificate, "-key", issued.key,
                               "-copy_extensions", "copy", "-out", "request"});
  run_openssl(folder_.path(),
              {"x509", "-req", "-in", "request", "-copy_extensions", "copy", "-CA", "ca.pem", "-CAkey",
               "ca.key", "-days", std::to_string(days), "-out", issued.certificate});
}

void append_files(const std::filesystem::path& file, const std::vector<std::filesystem::path>& others) {
  std::string text = exists(file) ? read_file(file) : "";
  for (const auto& other : others) text += read_file(other);
  write_file(file, text);
}

}  // namespace baton::test
