#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

struct evp_pkey_st;
struct x509_st;

namespace baton::net {

// PEM files.
struct TlsFiles {
  // Our certificate, followed by any intermediate ones, and its key. Optional for a client.
  std::filesystem::path certificate;
  std::filesystem::path key;
  // The other end's certificate must lead to one of these, which need not be a root. Without it, a client
  // trusts the system's authorities and a server asks for no certificate.
  std::filesystem::path ca;
};

using Certificate = std::shared_ptr<x509_st>;

// What the files held when they were read, so that what is verified is also what is used.
struct TlsContents {
  TlsFiles files;
  std::vector<Certificate> chain;  // Ours first.
  std::shared_ptr<evp_pkey_st> key;
  std::vector<Certificate> authorities;
  bool has_revocation_lists = false;  // In files.ca. They are not used.
};

// Throws an Error that names the file and the cause.
TlsContents read_tls_files(const TlsFiles& files);

// Takes this thread's OpenSSL errors, and returns the first one's reason.
std::string take_tls_error();

}  // namespace baton::net
