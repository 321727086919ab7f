#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "base/text.h"
#include "base/time.h"

namespace baton::log {
namespace {

constexpr std::array<std::string_view, 5> kLevelNames{"debug", "info", "warning", "error", "off"};

std::atomic<Level> threshold = Level::kInfo;

std::string json_string(std::string_view text) { return '"' + backslashed(printable(text), R"("\)") + '"'; }

struct Output {
  Output() { logger.set_pattern("%v"); }

  spdlog::logger logger{"baton", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  std::mutex mutex;
  std::string json_member;  // Empty for text.
};

// Never destroyed, since other threads may log while the process exits.
Output& output() {
  static auto* const instance = new Output;
  return *instance;
}

}  // namespace

std::vector<std::string> level_names() { return {kLevelNames.begin(), kLevelNames.end() - 1}; }

std::optional<Level> level_named(std::string_view name) {
  const auto names = level_names();
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional{static_cast<Level>(found - names.begin())};
}

std::string name_of(Level level) { return std::string(kLevelNames.at(static_cast<std::size_t>(level))); }

void use_json(std::string_view member_name) {
  const std::scoped_lock lock(output().mutex);
  output().json_member = member_name.empty() ? "" : json_string(member_name);
}

void set_level(Level level) { threshold = level; }
Level level() { return threshold; }

void write(Level severity, std::string_view message) {
  Output& out = output();
  const std::scoped_lock lock(out.mutex);
  const std::string time = format_time(wall_now());
  out.logger.log(spdlog::level::info,
                 out.json_member.empty()
                     ? fmt::format("{} {:<7} {}", time, name_of(severity), printable(message))
                     : fmt::format(R"({{"time":"{}","level":"{}","member":{},"message":{}}})", time,
                                   name_of(severity), out.json_member, json_string(message)));
}

}  // namespace baton::log
