#pragma once

#include <optional>
#include <string_view>

namespace baton::admin {

struct ConsoleFile {
  std::string_view content_type;
  std::string_view content;
};

// A file of the console/ folder, which the build compiles into the program. The path "/" gives index.html.
std::optional<ConsoleFile> console_file(std::string_view path);

}  // namespace baton::admin
