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
// The same for `text` that came from `source`.
std::string secret_in(std::string_view text, std::string_view source);

// Replaces the file in one step, keeping its owner and mode. A new file is readable by its owner, and by
// its group only if the folder hands its group on.
void replace_text_file(const std::filesystem::path& file, std::string_view text);

}  // namespace baton::config
