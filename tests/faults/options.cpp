#include "tests/faults/options.h"

#include "base/error.h"
#include "base/parse.h"

namespace baton::faults {
namespace {

std::optional<StandbySite> parse_standby(const std::string& text) {
  if (text == "pair") return StandbySite::kPair;
  if (text == "standalone") return StandbySite::kStandalone;
  return std::nullopt;
}

}  // namespace

RunOptions parse_options(const std::vector<std::string>& arguments) {
  const auto valid = [](auto parsed) {
    if (parsed) return *parsed;
    throw UsageError(
        "usage: fault_runner [--seed N] [--duration 10min] [--faults N] [--proxies] [--logs DIR] "
        "[--min-copies 1|2] [--standby pair|standalone] [--disasters] [--io-threads N] [--plant] "
        "[--upgrade-from PROGRAM] [--zookeeper-class-path PATH] [--core-class-path PATH]");
  };
  RunOptions options;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const std::string& name = arguments[index];
    const auto value = [&] {
      ++index;
      const bool given = index < arguments.size() && !arguments[index].empty();
      return valid(given ? std::optional(arguments[index]) : std::nullopt);
    };
    if (name == "--seed") {
      options.seed = valid(parse_number(value()));
    } else if (name == "--duration") {
      options.duration = valid(parse_duration(value()));
    } else if (name == "--faults") {
      options.faults = valid(parse_number(value()));
    } else if (name == "--min-copies") {
      const auto copies = parse_number(value());
      options.shape.min_copies = valid(copies == 1U || copies == 2U ? copies : std::nullopt);
    } else if (name == "--standby") {
      options.shape.standby = valid(parse_standby(value()));
    } else if (name == "--io-threads") {
      options.shape.io_threads = valid(parse_number(value()));
    } else if (name == "--logs") {
      options.logs = value();
    } else if (name == "--zookeeper-class-path") {
      options.zookeeper_class_path = value();
    } else if (name == "--core-class-path") {
      options.core_class_path = value();
    } else if (name == "--upgrade-from") {
      options.shape.upgrade_from = std::filesystem::absolute(value());
    } else if (name == "--disasters") {
      options.disasters = true;
    } else if (name == "--plant") {
      options.plant = true;
    } else {
      options.proxies = valid(name == "--proxies" ? std::optional(true) : std::nullopt);
    }
  }
  const Shape& shape = options.shape;
  if (options.disasters && shape.standby == StandbySite::kNone)
    throw UsageError("--disasters needs --standby");
  if (!shape.upgrade_from.empty() && (shape.standby != StandbySite::kNone || shape.min_copies > 1))
    throw UsageError("the first release has neither a standby site nor min_copies");
  if (!options.duration && !options.faults) options.duration = 1min;
  return options;
}

}  // namespace baton::faults
