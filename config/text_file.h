#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace baton::config {

// These throw a UsageError that names the file and the cause.

// A small file as UTF-8 without a byte order mark. UTF-16, as Windows tools save it, is converted. An
// empty file is refused.
std::string read_text_file(const std::filesystem::path& file);
// One line of printable text, without the white space around it.
std::string read_secret_file(const std::filesystem::path& file);
// The same for a `text` that is already in memory. Errors name `source`.
std::string secret_in(std::string_view text, std::string_view source);

// Replaces the file atomically, keeping its owner and mode. A new file is readable by its owner, and also by
// its group if the folder has the set-group-ID bit.
void replace_text_file(const std::filesystem::path& file, std::string_view text);

}  // namespace baton::config
