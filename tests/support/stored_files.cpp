#include "tests/support/stored_files.h"

#include "base/error.h"
#include "tests/support/temp_dir.h"

namespace baton::test {

std::map<std::string, std::string> files_under(const std::filesystem::path& directory) {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) files[entry.path().lexically_relative(directory)] = read_file(entry);
  }
  return files;
}

std::filesystem::path largest_file(const std::filesystem::path& data_dir, const std::string& part) {
  std::filesystem::path largest;
  for (const auto& entry : std::filesystem::directory_iterator(data_dir / "journal")) {
    if (entry.path().filename().string().find(part) == std::string::npos) continue;
    if (largest.empty() || entry.file_size() > std::filesystem::file_size(largest)) largest = entry;
  }
  if (largest.empty()) throw Error("the journal has no {} file", part);
  return largest;
}

void flip_bit(const std::filesystem::path& file, std::size_t offset) {
  std::string bytes = read_file(file);
  bytes.at(offset) ^= 0x10;
  write_file(file, bytes);
}

}  // namespace baton::test
