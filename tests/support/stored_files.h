#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>

namespace baton::test {

// Every file under a directory, by its relative path.
std::map<std::string, std::string> files_under(const std::filesystem::path& directory);
// The largest file in a journal whose name contains `part`.
std::filesystem::path largest_file(const std::filesystem::path& data_dir, const std::string& part);
void flip_bit(const std::filesystem::path& file, std::size_t offset);

}  // namespace baton::test
