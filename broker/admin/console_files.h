#pragma once

#include <optional>
#include <string_view>

namespace baton::admin {

struct ConsoleFile {
  std::string_view content_type;
  std::string_view content;
};

// The files under console/, which the build puts into the program. "/" is the page.
std::optional<ConsoleFile> console_file(std::string_view path);

}  // namespace baton::admin
