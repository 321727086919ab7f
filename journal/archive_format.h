#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.h"

// An archive is a journal as one ustar file. Its entries are the version file, each of the journal's files,
// and the checksums of all those, in that order.
namespace baton::journal {

inline constexpr std::string_view kArchiveVersionEntry = "baton-backup/VERSION";
inline constexpr std::string_view kArchiveVersionText = "baton archive 1\n";
// Not "journal": these files still have their member's ID, so they must not look like a data directory.
inline constexpr std::string_view kArchiveFilesFolder = "baton-backup/files/";
inline constexpr std::string_view kArchiveChecksumsEntry = "baton-backup/SHA256SUMS";

inline constexpr std::uint64_t kTarBlockBytes = 512;
inline constexpr std::uint64_t kTarEndBytes = 2 * kTarBlockBytes;  // Of zeros.

// With its header and its padding.
constexpr std::uint64_t tar_entry_bytes(std::uint64_t content_bytes) {
  return kTarBlockBytes + (content_bytes + kTarBlockBytes - 1) / kTarBlockBytes * kTarBlockBytes;
}

// As `sha256sum --check` reads it.
inline std::string checksum_line(std::string_view digest, std::string_view entry) {
  return upper_hex(digest).append("  ").append(entry).append("\n");
}

}  // namespace baton::journal
