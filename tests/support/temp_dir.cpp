#include "tests/support/temp_dir.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/error.h"

namespace baton::test {

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "baton-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw Error("cannot create {}", name);
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::filesystem::path& file) {
  std::ostringstream content;
  content << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(content).str();
}

void write_file(const std::filesystem::path& file, std::string_view content) {
  std::filesystem::create_directories(file.parent_path());
  if (!(std::ofstream(file, std::ios::binary) << content << std::flush))
    throw Error("cannot write {}", file.string());
}

}  // namespace baton::test
