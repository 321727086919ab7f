#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace baton::test {

// A new, empty directory, removed with all that is in it.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// Empty if there is no such file.
std::string read_file(const std::filesystem::path& file);
// Creates the file's folder if need be.
void write_file(const std::filesystem::path& file, std::string_view content);

}  // namespace baton::test
