// Runs sites as real processes under clients and random faults, and checks the clients' history.

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/parse.h"
#include "tests/faults/checker.h"
#include "tests/faults/clients.h"
#include "tests/faults/injector.h"
#include "tests/faults/options.h"
#include "tests/faults/planting.h"
#include "tests/faults/site_watch.h"

namespace baton::faults {
namespace {

constexpr std::size_t kShownForEachRule = 20;
// Ample for producers to reach a member that has just gone live.
constexpr Duration kTimeOnOneCopy = 700ms;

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
    if (options_.core_class_path) core_driver_.emplace(*options_.core_class_path);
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

  void inject_faults(Clients& clients) {
    const Instant start = std::chrono::steady_clock::now();
    const auto play_until = [&](int percent) {
      const auto over = [&] {
        return (options_.faults && injector_.faults() >= *options_.faults * percent / 100) ||
               (options_.duration &&
                std::chrono::steady_clock::now() - start >= *options_.duration * percent / 100);
      };
      for (const test::Member* live = &recover(clients); !over(); live = &recover(clients)) {
        play_round(clients, *live);
        injector_.mend_all();
      }
    };
    if (sites_.upgrading()) {
      play_until(70);
      sites_.upgrade_the_rest();
      injector_.raise_feature_level();
    }
    sites_.define_level_2();
    clients.start_level_2();
    if (core_driver_) clients.start_core(*core_driver_);
    // The first wait includes the clients' start, and says nothing about a recovery.
    test::wait_until("all clients are served", clients.watch_progress());
    play_until(100);
  }

  void play_round(Clients& clients, const test::Member& live) {
    const std::size_t choice = injector_.pick(8 + (has_standby() ? 4 : 0) + (options_.disasters ? 2 : 0));
    if (choice < 2) {
      injector_.break_one(live);
      test::wait_until("clients are served despite a single fault", clients.watch_progress());
    } else if (choice < 3 && sites_.site_of(live).members().size() == 3) {
      serve_on_one_copy(clients, injector_.break_two());
    } else if (choice < 8) {
      injector_.break_several();
    } else if (choice < 9) {
      injector_.switch_site(live);
    } else if (choice < 12) {
      injector_.break_site_switchover(live);
    } else {
      play_disaster(clients, live);
    }
  }

  // A promotion may lose the lag that the source shows, and nothing older.
  void play_disaster(Clients& clients, const test::Member& live) {
    clients.begin_disaster();
    const Instant begun = std::chrono::steady_clock::now();
    test::wait_until("the standby has all from before the disaster", [&] {
      const std::chrono::duration<double> since = std::chrono::steady_clock::now() - begun;
      const auto lag = sites_.wait_until_whole().get("/api/site").value("lag_seconds", nlohmann::json());
      return lag.is_number() && lag < since.count();
    });
    injector_.lose_site(live);
    clients.end_disaster();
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
    if (options_.plant) plant_errors(sites_.amqp_addresses());
    return clients.finish(sites_.remote.amqp_addresses());
  }

  bool report(const History& history) {
    std::cout << fmt::format("\nSeed {}: {} faults\n", options_.seed, injector_.faults());
    for (const auto& [kind, count] : injector_.faults_by_kind())
      std::cout << fmt::format("{:8} {}\n", count, kind);
    std::cout << fmt::format("{} messages, {} deliveries, {} transactions ({} in doubt)\n",
                             history.sends.size(), history.deliveries.size(), history.transactions.size(),
                             std::ranges::count(history.transactions, Fate::kInDoubt));
    if (options_.disasters) {
      const auto count = [&](bool Send::* flag) {
        return std::ranges::count_if(history.sends, [&](const auto& each) { return each.second.*flag; });
      };
      std::cout << fmt::format("{} were sent during a disaster, and {} delivered during one\n",
                               count(&Send::sent_in_disaster), count(&Send::delivered_in_disaster));
    }
    if (has_standby()) {
      std::set<std::pair<std::uint64_t, std::string>> turns;
      for (const Sighting& sighting : history.sightings)
        if (sighting.serving) turns.emplace(sighting.epoch, sighting.site);
      std::cout << fmt::format("{} sightings, with a site serving in {} epochs\n", history.sightings.size(),
                               turns.size());
      for (const auto& [ending, count] : injector_.site_switchovers())
        std::cout << fmt::format("{:8} site switchovers ended with {}\n", count, ending);
    }
    if (sites_.probations_ended() > 0)
      std::cout << fmt::format("{} switchovers ended a backup's probation\n", sites_.probations_ended());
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
  std::optional<CoreDriver> core_driver_;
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
