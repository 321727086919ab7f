// An AMQP load generator for any broker. It reconnects, sends again what was in doubt, and checks what
// arrives. It exits with 3 if the check fails.
#include <fmt/format.h>
#include <sys/resource.h>

#include <csignal>
#include <ctime>

#include "base/ids.h"
#include "bench/flags.h"
#include "bench/load/load.h"

namespace baton::bench {
namespace {

std::vector<Flag> flags_of(Workload& work, bool& json) {
  return {
      flag("--url", work.urls, any_text, "Brokers to fail over between, with commas"),
      flag("--ca-file", work.ca_file, any_text, "Authorities to trust for amqps"),
      flag("--address", work.address, any_text, "The queue (load)"),
      flag("--queues", work.queues, parse_number, "Spread the links over ADDRESS-0, ADDRESS-1 and so on (1)"),
      flag("--senders", work.senders, parse_number, "Senders, each with a connection (1)"),
      flag("--window", work.window, parse_number, "Unacknowledged messages of each sender (1000)"),
      flag("--receivers", work.receivers, parse_number, "Receivers, each with a connection (1)"),
      flag("--prefetch", work.prefetch, parse_number, "Credit of each receiver (1000)"),
      flag("--share", work.share_connections, parse_boolean,
           "Put receivers on the senders' connections (no)"),
      flag("--size", work.size, parse_bytes, "Of a body (1KiB)"),
      flag("--transaction", work.transaction, parse_number, "Send in transactions of this many (0: none)"),
      flag("--rate", work.rate, parse_number, "Messages a second, over all senders (0: as many as possible)"),
      flag("--lead", work.lead, parse_number, "Pause while receivers are this far behind (5000; 0: never)"),
      flag("--warmup", work.warmup, parse_duration, "Before measuring (1s)"),
      flag("--duration", work.duration, parse_duration, "Of the measurement, which SIGINT ends early (5s)"),
      flag("--count", work.count, parse_number, "Measure this many messages instead, with no warm-up"),
      flag("--run", work.run, parse_number, "Names the messages, for a later run with --senders 0 (random)"),
      flag("--idle-timeout", work.idle_timeout, parse_duration,
           "Leave a broker that is silent this long (30s)"),
      flag("--patience", work.patience, parse_duration, "Give up after this long without progress (60s)"),
      flag("--json", json, parse_boolean, "Print `measuring` after the warm-up, and the result as JSON (no)"),
  };
}

void check_usage(const Workload& work) {
  if (work.size < Ledger::kStampBytes) throw UsageError("--size is at least {}", Ledger::kStampBytes);
  if (work.queues == 0 || work.window == 0 || work.prefetch == 0)
    throw UsageError("--queues, --window and --prefetch are at least 1");
  if (work.senders == 0 && (work.count == 0 || work.receivers == 0))
    throw UsageError(
        "--senders 0 needs a receiver, and the --run, --count and --size of one sender's earlier run");
  if (work.receivers > 0 && work.receivers < work.queues) throw UsageError("each queue needs a receiver");
}

void print_json(const Measurement& m) {
  fmt::print(
      R"({{"seconds": {}, "rate": {}, "p50_ms": {}, "p99_ms": {}, "p999_ms": {}, "max_ms": {}, "longest_gap_ms": {}, )"
      R"("accepted": {}, "received": {}, "lost": {}, "duplicates": {}, "out_of_order": {}, "damaged": {}, )"
      R"("foreign": {}, "reconnects": {}, "resent": {}, "cpu_seconds": {}, "per_second": [{}]}})"
      "\n",
      m.seconds, m.rate, m.p50_ms, m.p99_ms, m.p999_ms, m.max_ms, m.longest_gap_ms, m.counts.accepted,
      m.counts.received, m.counts.missing, m.counts.duplicates, m.counts.out_of_order, m.counts.damaged,
      m.counts.foreign, m.reconnects, m.resent, static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
      fmt::join(m.per_second, ", "));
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
  return run_with(flags_of(work, json), argc, argv, [&] {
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
