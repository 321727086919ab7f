#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "tests/faults/sites.h"

namespace baton::faults {

struct RunOptions {
  std::uint64_t seed = random_number() % 1'000'000;
  std::optional<Duration> duration;
  std::optional<std::uint64_t> faults;
  Shape shape;
  bool proxies = false;
  bool disasters = false;
  bool plant = false;
  std::filesystem::path logs;
  std::optional<std::string> zookeeper_class_path;
  std::optional<std::string> core_class_path;
};

// Throws a UsageError.
RunOptions parse_options(const std::vector<std::string>& arguments);

}  // namespace baton::faults
