#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Logging to standard error, one line for each event, from any thread. Control characters are escaped, so
// text from users may be passed as it is.
namespace baton::log {

enum class Level { kDebug, kInfo, kWarning, kError, kOff };

// "debug", "info", "warning" and "error".
std::vector<std::string> level_names();
std::optional<Level> level_named(std::string_view name);
std::string name_of(Level level);

// From now on each line is a JSON object with `time`, `level`, `member` and `message`. No name: text again.
void use_json(std::string_view member_name);

void set_level(Level level);
Level level();
void write(Level severity, std::string_view message);

template <typename... Args>
void at(Level severity, fmt::format_string<Args...> format, Args&&... args) {
  if (severity >= level()) write(severity, fmt::format(format, std::forward<Args>(args)...));
}
template <typename... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::kDebug, format, std::forward<Args>(args)...);
}
template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::kInfo, format, std::forward<Args>(args)...);
}
template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::kWarning, format, std::forward<Args>(args)...);
}
template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  at(Level::kError, format, std::forward<Args>(args)...);
}

}  // namespace baton::log
