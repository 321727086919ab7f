#include "net/tls_files.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <string_view>
#include <utility>

#include "base/bytes.h"
#include "base/error.h"
#include "base/parse.h"
#include "base/text.h"
#include "net/descriptor.h"

namespace baton::net {
namespace {

constexpr std::size_t kMaxPemBytes = 16 * kMiB;

// Undoes what editors, PowerShell, YAML and `cat` do to PEM, since OpenSSL would skip some of the
// certificates in such a file without an error.
std::string tidy_pem(std::string text) {
  // PEM is ASCII, so this removes only byte order marks, the zero bytes of UTF-16, and parts of comments.
  std::erase_if(text, [](unsigned char byte) { return byte == 0 || byte > 127; });
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::string tidy;
  for (const std::string& written : split(text, '\n')) {
    std::string line(trimmed(written));
    if (const auto joint = line.find("----------BEGIN");
        joint != std::string::npos && line.starts_with("-----END"))
      line.insert(joint + 5, "\n");
    tidy.append(line).push_back('\n');
  }
  return tidy;
}

class PemFile {
 public:
  PemFile(std::string_view what, std::filesystem::path file) : what_(what), file_(std::move(file)) {
    std::ifstream input(file_, std::ios::binary);
    for (std::string block(64 * kKiB, '\0'); input.good() && text_.size() <= kMaxPemBytes;)
      text_.append(block, 0, input.read(block.data(), std::ssize(block)).gcount());
    if (text_.size() > kMaxPemBytes) refuse("it is over " + format_bytes(kMaxPemBytes));
    if (!input.eof()) refuse(describe_errno(errno));
    if (trimmed(text_).empty()) refuse("it is empty");
    binary_ = text_.starts_with("\x30\x81") || text_.starts_with("\x30\x82") || text_.starts_with("\xfe\xed");
    text_ = tidy_pem(std::move(text_));
  }

  [[nodiscard]] bool has_revocation_lists() const {
    return text_.find("BEGIN X509 CRL") != std::string::npos;
  }

  // There may be none.
  [[nodiscard]] std::vector<Certificate> certificates() const {
    const auto input = open();
    std::vector<Certificate> found;
    while (X509* next = PEM_read_bio_X509_AUX(
               input.get(), nullptr, [](char*, int, int, void*) { return -1; }, nullptr))
      found.emplace_back(next, X509_free);
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
      refuse(fmt::format("its certificate number {} is damaged ({})", found.size() + 1, take_tls_error()));
    ERR_clear_error();
    return found;
  }

  [[nodiscard]] std::shared_ptr<EVP_PKEY> key() const {
    // Without this, OpenSSL would ask for a passphrase on the terminal.
    const auto note_locked = [](char*, int, int, void* asked) {
      *static_cast<bool*>(asked) = true;
      return -1;
    };
    bool locked = false;
    std::shared_ptr<EVP_PKEY> found(PEM_read_bio_PrivateKey(open().get(), nullptr, note_locked, &locked),
                                    EVP_PKEY_free);
    ERR_clear_error();
    if (found) return found;
    if (locked) refuse("it is locked with a passphrase");
    if (text_.find("PRIVATE KEY-----") != std::string::npos)
      refuse("it is damaged, or of a kind that TLS does not use");
    refuse_as_not_pem();
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error("cannot use the TLS {} {}: {}", what_, file_.string(), cause);
  }

  [[noreturn]] void refuse_as_not_pem() const {
    refuse(binary_ ? "it holds none in PEM form, and looks like DER or a keystore; convert it with openssl "
                     "or keytool"
                   : "it holds none in PEM form");
  }

 private:
  [[nodiscard]] std::shared_ptr<BIO> open() const {
    ERR_clear_error();
    return {BIO_new_mem_buf(text_.data(), static_cast<int>(text_.size())), BIO_free};
  }

  const std::string_view what_;
  const std::filesystem::path file_;
  std::string text_;
  bool binary_ = false;
};

void read_certificate_and_key(TlsContents& contents) {
  const TlsFiles& files = contents.files;
  if (files.certificate.empty() || files.key.empty()) throw Error("TLS needs both a certificate and its key");
  const PemFile certificates("certificate", files.certificate);
  contents.chain = certificates.certificates();
  if (contents.chain.empty()) certificates.refuse_as_not_pem();
  const PemFile key("key", files.key);
  contents.key = key.key();

  const auto owner = std::ranges::find_if(contents.chain, [&](const Certificate& certificate) {
    return X509_check_private_key(certificate.get(), contents.key.get()) == 1;
  });
  ERR_clear_error();
  if (owner == contents.chain.end()) key.refuse("it is not the certificate's key");
  if (owner != contents.chain.begin())
    certificates.refuse("the certificate that belongs to the key must come first, before its issuers");
}

}  // namespace

TlsContents read_tls_files(const TlsFiles& files) {
  TlsContents contents{files};
  if (!files.certificate.empty() || !files.key.empty()) read_certificate_and_key(contents);
  if (!files.ca.empty()) {
    const PemFile authorities("authority", files.ca);
    contents.authorities = authorities.certificates();
    contents.has_revocation_lists = authorities.has_revocation_lists();
    if (contents.authorities.empty() && !contents.has_revocation_lists) authorities.refuse_as_not_pem();
  }
  return contents;
}

std::string take_tls_error() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return describe_errno(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "unknown error";
}

}  // namespace baton::net
