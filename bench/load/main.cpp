// An AMQP load generator for any broker. It reconnects, sends again what was in doubt, and checks what
// arrives. It exits with 3 if the check fails.
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "base/ids.h"
#include "bench/command_line.h"
#include "bench/load/load.h"

namespace baton::bench {
namespace {

std::optional<std::vector<std::uint64_t>> parse_sizes(std::string_view text) {
  std::vector<std::uint64_t> sizes;
  for (const auto& part : split(text, ',')) {
    const auto size = parse_bytes(part);
    if (!size) return std::nullopt;
    sizes.push_back(*size);
  }
  if (sizes.empty()) return std::nullopt;
  std::ranges::sort(sizes);
  return sizes;
}

void add_options(CLI::App& app, Workload& work, bool& json) {
  app.add_option("--url", work.urls, "Brokers to fail over between, with commas")->take_last();
  app.add_option("--ca-file", work.ca_file, "Authorities to trust for amqps")->take_last();
  app.add_option("--address", work.address, "The queue or topic (load)")->take_last();
  add_parsed(app, "--topic", work.topic, parse_boolean,
             "Give each receiver a durable subscription, and expect every message at each (no)");
  app.add_option("--subscriber-queues", work.subscriber_queues,
                 "With --topic: the subscriptions are the existing queues TEXT-0, TEXT-1 and so on")
      ->take_last();
  add_parsed(app, "--queues", work.queues, parse_number,
             "Spread the links over ADDRESS-0, ADDRESS-1 and so on (1)");
  add_parsed(app, "--senders", work.senders, parse_number, "Senders, each with a connection (1)");
  add_parsed(app, "--window", work.window, parse_number, "Unacknowledged messages of each sender (1000)");
  add_parsed(app, "--receivers", work.receivers, parse_number, "Receivers, each with a connection (1)");
  add_parsed(app, "--prefetch", work.prefetch, parse_number, "Credit of each receiver (1000)");
  add_parsed(app, "--share", work.share_connections, parse_boolean,
             "Put receivers on the senders' connections (no)");
  add_parsed(app, "--size", work.sizes, parse_sizes,
             "Of a body. Several, with commas, each carry an equal share of the bytes (1KiB)");
  add_parsed(app, "--transaction", work.transaction, parse_number,
             "Send in transactions of this many (0: none)");
  add_parsed(app, "--rate", work.rate, parse_number,
             "Messages a second, over all senders (0: as many as possible)");
  add_parsed(app, "--lead", work.lead, parse_number,
             "Pause while receivers are this far behind (5000; 0: never)");
  add_parsed(app, "--warmup", work.warmup, parse_duration, "Before measuring (1s)");
  add_parsed(app, "--duration", work.duration, parse_duration,
             "Of the measurement, which SIGINT ends early (5s)");
  add_parsed(app, "--count", work.count, parse_number, "Measure this many messages instead, with no warm-up");
  add_parsed(app, "--run", work.run, parse_number,
             "Names the messages, for a later run with --senders 0 (random)");
  add_parsed(app, "--idle-timeout", work.idle_timeout, parse_duration,
             "Leave a broker that is silent this long (30s)");
  add_parsed(app, "--patience", work.patience, parse_duration,
             "Give up after this long without progress (60s)");
  add_parsed(app, "--json", json, parse_boolean,
             "Print `measuring` after the warm-up, and the result as JSON (no)");
}

void check_usage(const Workload& work) {
  if (work.sizes.front() < Ledger::kStampBytes)
    throw UsageError("--size is at least {}", Ledger::kStampBytes);
  if (work.queues == 0 || work.window == 0 || work.prefetch == 0)
    throw UsageError("--queues, --window and --prefetch are at least 1");
  if (work.senders == 0 && (work.count == 0 || work.receivers == 0))
    throw UsageError(
        "--senders 0 needs a receiver, and the --run, --count and --size of one sender's earlier run");
  if (work.receivers > 0 && work.receivers < work.queues) throw UsageError("each queue needs a receiver");
  if (work.topic && (work.receivers == 0 || work.receivers > Ledger::kMaxSubscribers))
    throw UsageError("--topic needs 1 to {} receivers", Ledger::kMaxSubscribers);
  if (work.topic && (work.queues > 1 || work.share_connections))
    throw UsageError("--topic goes with neither --queues nor --share");
  if (!work.topic && !work.subscriber_queues.empty())
    throw UsageError("--subscriber-queues needs --topic yes");
}

void print_json(const Measurement& m) {
  fmt::print(
      R"({{"seconds": {}, "rate": {}, "min_ms": {}, "p50_ms": {}, "p99_ms": {}, "p999_ms": {}, )"
      R"("max_ms": {}, "longest_gap_ms": {}, )"
      R"("accepted": {}, "received": {}, "lost": {}, "duplicates": {}, "out_of_order": {}, "damaged": {}, )"
      R"("foreign": {}, "reconnects": {}, "resent": {}, "cpu_seconds": {}, "per_second": [{}]}})"
      "\n",
      m.seconds, m.rate, m.min_ms, m.p50_ms, m.p99_ms, m.p999_ms, m.max_ms, m.longest_gap_ms,
      m.counts.accepted, m.counts.received, m.counts.missing, m.counts.duplicates, m.counts.out_of_order,
      m.counts.damaged, m.counts.foreign, m.reconnects, m.resent,
      static_cast<double>(std::clock()) / CLOCKS_PER_SEC, fmt::join(m.per_second, ", "));
}

void print_text(const Measurement& m) {
  fmt::print("rate         {:.0f} messages/s over {:.1f} s\n", m.rate, m.seconds);
  fmt::print("latency      p50 {:.2f} ms, p99 {:.2f} ms, p99.9 {:.2f} ms, max {:.2f} ms\n", m.p50_ms,
             m.p99_ms, m.p999_ms, m.max_ms);
  fmt::print("longest gap  {:.0f} ms\n", m.longest_gap_ms);
  fmt::print("messages     {} accepted, {} received, {} sent again after {} reconnects\n", m.counts.accepted,
             m.counts.received, m.resent, m.reconnects);
  fmt::print("check        {} lost, {} damaged, {} duplicates, {} out of order, {} from other runs\n",
             m.counts.missing, m.counts.damaged, m.counts.duplicates, m.counts.out_of_order,
             m.counts.foreign);
}

// Delivery is at least once, so a reconnect or a resend may repeat messages, and hand them to other
// receivers.
bool passed(const Measurement& m) {
  const bool undisturbed = m.reconnects + m.resent == 0;
  return m.counts.missing + m.counts.damaged == 0 &&
         (!undisturbed || m.counts.duplicates + m.counts.out_of_order == 0);
}

void allow_many_sockets() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace
}  // namespace baton::bench

// NOLINTNEXTLINE(bugprone-exception-escape): run_with() catches what the program throws.
int main(int argc, char** argv) {
  using namespace baton::bench;
  std::signal(SIGPIPE, SIG_IGN);
  Workload work{.run = baton::random_number()};
  bool json = false;
  CLI::App app("An AMQP load generator for any broker");
  add_options(app, work, json);
  return run_with(app, argc, argv, [&] {
    check_usage(work);
    allow_many_sockets();
    const auto measurement = measure(work, [&] {
      if (json) std::puts("measuring");
      std::fflush(stdout);
    });
    json ? print_json(measurement) : print_text(measurement);
    return passed(measurement) ? 0 : 3;
  });
}
