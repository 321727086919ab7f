// Runs sites as real processes under clients and random faults, and checks the clients' history.

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <set>

#include "base/error.h"
#include "base/ids.h"
#include "base/parse.h"
#include "tests/faults/checker.h"
#include "tests/faults/clients.h"
#include "tests/faults/injector.h"
#include "tests/faults/site_watch.h"

namespace baton::faults {
namespace {

constexpr std::size_t kShownForEachRule = 5;
// Ample for producers to reach a member that has just gone live.
constexpr Duration kTimeOnOneCopy = 700ms;

struct RunOptions {
  std::uint64_t seed = random_number() % 1'000'000;
  std::optional<Duration> duration;
  std::optional<std::uint64_t> faults;
  Shape shape;
  bool proxies = false;
  std::filesystem::path logs;
  std::optional<std::string> zookeeper_class_path;
};

std::optional<StandbySite> parse_standby(const std::string& text) {
  if (text == "pair") return StandbySite::kPair;
  if (text == "standalone") return StandbySite::kStandalone;
  return std::nullopt;
}

RunOptions parse_options(const std::vector<std::string>& arguments) {
  const auto valid = [](auto parsed) {
    if (parsed) return *parsed;
    throw UsageError(
        "usage: fault_runner [--seed N] [--duration 10min] [--faults N] [--proxies] [--logs DIR] "
        "[--min-copies 1|2] [--standby pair|standalone] [--io-threads N] [--zookeeper-class-path PATH]");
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
  explicit Run(const RunOptions& options)
      : options_(options),
        sites_(options.shape, options.zookeeper_class_path.value_or(test::ZooKeeper::kDebiansClassPath)),
        injector_(sites_, options.seed, zookeeper_faults(options)) {}

  // Returns whether every rule held.
  bool execute() {
    sites_.start();
    SiteWatch watch(has_standby() ? sites_.members() : std::vector<test::Member*>{});
    Clients clients(sites_.amqp_addresses());
    History history;
    try {
      inject_faults(clients);
      history = finish(clients);
    } catch (const Error& error) {
      // Without the final drain, the rules about messages cannot be judged.
      history = {.stalls = {error.what() + sites_.describe()}};
    }
    history.sightings = watch.finish();
    history.acknowledged_alone = acknowledged_alone_;
    return report(history);
  }

 private:
  [[nodiscard]] bool has_standby() const { return sites_.shape.standby != StandbySite::kNone; }

  void inject_faults(const Clients& clients) {
    const Instant start = std::chrono::steady_clock::now();
    const auto over = [&] {
      return (options_.faults && injector_.faults() >= *options_.faults) ||
             (options_.duration && std::chrono::steady_clock::now() - start >= *options_.duration);
    };
    for (const test::Member* live = &recover(clients); !over(); live = &recover(clients)) {
      play_round(clients, *live);
      injector_.mend_all();
    }
  }

  void play_round(const Clients& clients, const test::Member& live) {
    const std::size_t choice = injector_.pick(has_standby() ? 12 : 8);
    if (choice < 2) {
      injector_.break_one(live);
      test::wait_until("clients are served despite a single fault", clients.watch_progress());
    } else if (choice < 3 && &sites_.site_of(live) == &sites_.east) {
      serve_on_one_copy(clients, injector_.break_two());
    } else if (choice < 8) {
      injector_.break_several();
    } else if (choice < 9) {
      injector_.switch_site(live);
    } else {
      injector_.break_site_switchover(live);
    }
  }

  void serve_on_one_copy(const Clients& clients, test::Member& survivor) {
    if (sites_.shape.min_copies == 1)
      return test::wait_until("clients are served by the last member", clients.watch_progress());
    const auto acknowledged = clients.watch_producers();
    survivor.wait_for("live");
    if (test::eventually(acknowledged, kTimeOnOneCopy)) acknowledged_alone_.push_back(survivor.name);
  }

  // Returns the live member.
  const test::Member& recover(const Clients& clients) {
    const Instant start = std::chrono::steady_clock::now();
    test::wait_until("clients are served after the faults have ended", clients.watch_progress());
    const Duration taken = elapsed(start, std::chrono::steady_clock::now());
    recoveries_.push_back(taken);
    sites_.zookeeper->start();
    sites_.west.zookeeper().start();
    sites_.remote.wait_until_in_sync();
    const test::Member& live = sites_.wait_until_whole();
    announce(fmt::format("served after {}; {} is live", format_duration(taken), live.name));
    return live;
  }

  History finish(Clients& clients) {
    // Even the shortest run moves the service under load.
    if (has_standby()) {
      injector_.switch_site(sites_.wait_until_whole());
      recover(clients);
    }
    clients.stop();
    sites_.wait_for_gateway();
    const test::Member& live = sites_.wait_until_whole();
    const auto lag = sites_.wait_for_standby(live);
    if (std::ranges::any_of(lag, [](const auto& each) { return each.second > 0; }))
      return {.standby_lag = lag};
    // The queues are read at the standby, so that its copy is the one that is checked.
    if (has_standby()) injector_.switch_site(live);
    return clients.finish(sites_.remote.amqp_addresses());
  }

  bool report(const History& history) {
    std::cout << fmt::format("\nSeed {}: {} faults\n", options_.seed, injector_.faults());
    for (const auto& [kind, count] : injector_.faults_by_kind())
      std::cout << fmt::format("{:8} {}\n", count, kind);
    std::cout << fmt::format("{} messages, {} deliveries, {} transactions ({} in doubt)\n",
                             history.sends.size(), history.deliveries.size(), history.transactions.size(),
                             std::ranges::count(history.transactions, Fate::kInDoubt));
    if (has_standby()) {
      std::set<std::pair<std::uint64_t, std::string>> turns;
      for (const Sighting& sighting : history.sightings)
        if (sighting.serving) turns.emplace(sighting.epoch, sighting.site);
      std::cout << fmt::format("{} sightings, with a site serving in {} epochs\n", history.sightings.size(),
                               turns.size());
      for (const auto& [ending, count] : injector_.site_switchovers())
        std::cout << fmt::format("{:8} site switchovers ended with {}\n", count, ending);
    }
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
  std::vector<std::string> acknowledged_alone_;
};

int run_faults(RunOptions options) {
  const std::string obstacle = options.proxies ? "as asked" : enter_own_network();
  announce(fmt::format("seed {}, cutting links with {}", options.seed,
                       obstacle.empty() ? "nftables in a network namespace" : "proxies (" + obstacle + ")"));
  options.shape.firewalled = obstacle.empty();
  const bool held = Run(options).execute();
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
