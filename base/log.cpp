#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>

#include "base/text.h"

namespace baton::log {
namespace {

std::atomic<Level> threshold = Level::kInfo;

spdlog::logger make_logger() {
  spdlog::logger logger("baton", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %-7l %v", spdlog::pattern_time_type::utc);
  logger.set_level(spdlog::level::debug);
  return logger;
}

}  // namespace

void set_level(Level level) { threshold = level; }
Level level() { return threshold; }

void write(Level severity, std::string_view message) {
  static spdlog::logger logger = make_logger();
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  logger.log(kLevels.at(static_cast<std::size_t>(severity)), printable(message));
}

}  // namespace baton::log
