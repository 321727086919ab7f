#include "tests/support/certificates.h"

#include <fmt/chrono.h>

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

std::string in_days(int days) {
  const std::time_t then =
      std::chrono::system_clock::to_time_t(std::chrono::system_clock::now() + std::chrono::days(days));
  return fmt::format("{:%Y%m%d%H%M%S}Z", fmt::gmtime(then));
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
  // Of OpenSSL 3.0's commands, only `ca` can set a start in the past, which an expired certificate needs.
  write_file(folder_ / "index", "");
  write_file(
      folder_ / "ca.conf",
      "[ca]\ndefault_ca = ca\ndatabase = index\nnew_certs_dir = .\nrand_serial = yes\n"
      "default_md = sha256\ncopy_extensions = copy\npolicy = policy\n[policy]\ncommonName = supplied\n");
  run_openssl(folder_.path(), {"ca", "-batch", "-notext", "-config", "ca.conf", "-cert", "ca.pem", "-keyfile",
                               "ca.key", "-in", "request", "-startdate", "20200101000000Z", "-enddate",
                               in_days(days), "-out", issued.certificate});
}

void append_files(const std::filesystem::path& file, const std::vector<std::filesystem::path>& others) {
  std::string text = exists(file) ? read_file(file) : "";
  for (const auto& other : others) text += read_file(other);
  write_file(file, text);
}

}  // namespace baton::test
