// Runs two sites as real processes under clients and random faults, and checks the clients' history.

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "base/error.h"
#include "base/ids.h"
#include "base/parse.h"
#include "tests/faults/checker.h"
#include "tests/faults/clients.h"
#include "tests/faults/injector.h"

namespace baton::faults {
namespace {

constexpr std::size_t kShownForEachRule = 5;

struct RunOptions {
  std::uint64_t seed = random_number() % 1'000'000;
  std::optional<Duration> duration;
  std::optional<std::uint64_t> faults;
  bool proxies = false;
  std::filesystem::path logs;
  std::optional<std::string> zookeeper_class_path;
};

RunOptions parse_options(const std::vector<std::string>& arguments) {
  const auto valid = [](auto parsed) {
    if (parsed) return *parsed;
    throw UsageError(
        "usage: fault_runner [--seed N] [--duration 10min] [--faults N] [--proxies] [--logs DIR] "
        "[--zookeeper-class-path PATH]");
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
    } else if (name == "--logs") {
      options.logs = value();
    } else if (name == "--zookeeper-class-path") {
      options.zookeeper_class_path = value();
    } else {
      options.proxies = valid(name == "--proxies" ? std::optional(true) : std::nullopt);
    }
  }
  if (!options.duration && !options.faults) options.duration = 1min;
  return options;
}

// Debian's 3.8.0 can lose a committed write if a node's catch-up is interrupted (ZOOKEEPER-4643 and 4785),
// and Baton assumes that ZooKeeper does not.
Injector::ZooKeeperFaults zookeeper_faults(const RunOptions& options) {
  using enum Injector::ZooKeeperFaults;
  return options.zookeeper_class_path ? kOverlapping : kOneAtATime;
}

class Run {
 public:
  Run(const RunOptions& options, bool firewalled)
      : options_(options),
        sites_(firewalled, options.zookeeper_class_path.value_or(test::ZooKeeper::kDebiansClassPath)),
        injector_(sites_, options.seed, zookeeper_faults(options)) {}

  // Returns whether every rule held.
  bool execute() {
    sites_.start();
    Clients clients(sites_.local.amqp_addresses());
    History history;
    try {
      inject_faults(clients);
      clients.stop();
      sites_.wait_for_gateway();
      history = clients.finish(sites_.remote.amqp_addresses());
    } catch (const Error& error) {
      // Without the final drain, the other rules cannot be judged.
      history = {.stalls = {error.what()}};
    }
    return report(history);
  }

 private:
  void inject_faults(const Clients& clients) {
    const Instant start = std::chrono::steady_clock::now();
    const auto over = [&] {
      return (options_.faults && injector_.faults() >= *options_.faults) ||
             (options_.duration && std::chrono::steady_clock::now() - start >= *options_.duration);
    };
    for (recover(clients); !over(); recover(clients)) {
      if (injector_.pick(3) == 0) {
        injector_.break_one();
        test::wait_until("clients are served despite a single fault", clients.watch_progress());
      } else {
        injector_.break_several();
      }
      injector_.mend_all();
    }
  }

  void recover(const Clients& clients) {
    const Instant start = std::chrono::steady_clock::now();
    test::wait_until("clients are served after the faults have ended", clients.watch_progress());
    const Duration taken = elapsed(start, std::chrono::steady_clock::now());
    recoveries_.push_back(taken);
    sites_.zookeeper->start();
    sites_.remote.wait_until_in_sync();
    announce(fmt::format("served after {}; {} is live", format_duration(taken),
                         sites_.local.wait_until_in_sync().name));
  }

  bool report(const History& history) {
    std::cout << fmt::format("\nSeed {}: {} faults\n", options_.seed, injector_.faults());
    for (const auto& [kind, count] : injector_.faults_by_kind())
      std::cout << fmt::format("{:8} {}\n", count, kind);
    std::cout << fmt::format("{} messages, {} deliveries, {} transactions ({} in doubt)\n",
                             history.sends.size(), history.deliveries.size(), history.transactions.size(),
                             std::ranges::count(history.transactions, Fate::kInDoubt));
    std::ranges::sort(recoveries_);
    if (!recoveries_.empty())
      std::cout << fmt::format(
          "From the end of a round's faults until all clients were served: median {}, longest {}\n",
          format_duration(recoveries_[recoveries_.size() / 2]), format_duration(recoveries_.back()));

    const auto violations = check(history);
    std::map<Rule, std::size_t> seen;
    for (const auto& [rule, detail] : violations)
      if (++seen[rule] <= kShownForEachRule)
        std::cout << fmt::format("BROKEN: {}: {}\n", name_of(rule), detail);
    const bool held = violations.empty() && !testing::Test::HasFailure();
    if (held && options_.logs.empty()) return true;

    const auto folder = options_.logs.empty() ? std::filesystem::temp_directory_path() /
                                                    fmt::format("baton-faults-{}-{}", options_.seed, getpid())
                                              : std::filesystem::absolute(options_.logs);
    sites_.save_logs(folder);
    std::cout << fmt::format("{} violations. The members' logs are in {}\n", violations.size(),
                             folder.string());
    return held;
  }

  RunOptions options_;
  Sites sites_;
  Injector injector_;
  std::vector<Duration> recoveries_;
};

int run_faults(const RunOptions& options) {
  const std::string obstacle = options.proxies ? "as asked" : enter_own_network();
  announce(fmt::format("seed {}, cutting links with {}", options.seed,
                       obstacle.empty() ? "nftables in a network namespace" : "proxies (" + obstacle + ")"));
  const bool held = Run(options, obstacle.empty()).execute();
  // The harness reports a crash, or a sanitizer's finding, as a test failure when a member goes away.
  if (!held || testing::Test::HasFailure()) return 1;
  std::cout << "Every rule held.\n";
  return 0;
}

}  // namespace
}  // namespace baton::faults

int main(int count, char** arguments) {
  try {
    return baton::faults::run_faults(baton::faults::parse_options({arguments + 1, arguments + count}));
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return dynamic_cast<const baton::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}
